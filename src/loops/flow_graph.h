/* A function's basic blocks, and the ways between them. */
#pragma once

#include "loops/code_image.h"

#define FUNCTION_SIZE_LIMIT ((uint64_t)1 << 20) /* bytes; a longer function has no loops */
#define NO_BLOCK (-1)

struct flow_block {
	uint64_t start, end; /* equal for the one that stands for wherever unknown jumps lead */
	uint64_t last;	     /* the address of its last instruction */
	int first_edge, edge_count;
	bool leaves; /* it may jump out of the function */
};

/* Zeroed is empty. */
struct flow_graph {
	ARRAY(struct flow_block) blocks; /* by address */
	ARRAY(int) edges;		 /* the block that each leads to */
	int entry;
};

/* With the cold parts that the compiler moved away; or, for such a part, with the rest. The range is one of the
 * image's. */
struct flow_graph flow_graph_of_function(struct code_image *image, const struct function_range *range);
/* For code in no file. It takes the list, which starts at the entry. */
struct flow_graph flow_graph_of_code(control_list list);
void flow_graph_deinit(struct flow_graph *graph);

int flow_graph_block_at(const struct flow_graph *graph, uint64_t address);

/* NOLINTBEGIN(bugprone-macro-parentheses): the argument is a name being declared */
#define FOR_EACH_EDGE(edge, graph, block)                                                                              \
	for (int edge = (graph)->blocks.items[block].first_edge,                                                       \
		 edge##_end = edge + (graph)->blocks.items[block].edge_count;                                          \
	     edge < edge##_end; edge++)
/* NOLINTEND(bugprone-macro-parentheses) */
