/*
 * The loops of a flow graph. A loop is a strongly connected set of blocks, and those within it are what stays connected
 * without the ways back to its entries. That gives the natural loops, and one loop where flow is irreducible.
 */
#pragma once

#include "loops/flow_graph.h"

#define NO_LOOP (-1)

struct nested_loop {
	int outer;     /* or NO_LOOP; it comes earlier in the list */
	int depth;     /* 1 for an outermost one */
	int head;      /* the block at which it is entered */
	int first_own; /* the head, unless that is also an inner loop's or has no code; NO_BLOCK if it has none */
	bool innermost;
};

struct nest {
	struct flow_graph graph;
	ARRAY(struct nested_loop) loops;
	int *loop_of; /* the innermost around each block, or NO_LOOP */
};

struct nest nest_of(struct flow_graph graph); /* takes the graph */
void nest_deinit(struct nest *nest);
bool nest_holds(const struct nest *nest, int loop, int block); /* itself, or in an inner loop */
