#include "loops/nest.h"

#include <stdlib.h>
#include <sys/param.h>

#define DEPTH_LIMIT 24 /* each level takes one pass over the graph */

struct node {
	int order, low, next_edge, parent; /* of Tarjan's search; an order of 0 is not yet seen */
	int component;			   /* its root, once that is known */
	bool reachable, is_entry, left_out;
};

/* Each pass finds all the loops of one depth. */
struct search {
	struct nest *nest;
	const struct flow_graph *graph;
	int count, first_loop; /* of blocks; of the loops found in the last pass */
	struct node *nodes;
	int *stack;
	bool *cut; /* for each edge */
};

static void mark_reachable(struct search *search)
{
	int height = 0;

	search->nodes[search->stack[height++] = search->graph->entry].reachable = true;
	while (height) {
		int block = search->stack[--height];

		FOR_EACH_EDGE (edge, search->graph, block) {
			int to = search->graph->edges.items[edge];

			if (!search->nodes[to].reachable)
				search->nodes[search->stack[height++] = to].reachable = true;
		}
	}
}

static bool stays(const struct search *search, int from, int edge)
{
	int to = search->graph->edges.items[edge];

	return !search->cut[edge] && !search->nodes[to].left_out &&
	       search->nest->loop_of[to] == search->nest->loop_of[from];
}

static void connect_from(struct search *search, int root, int *order)
{
	int height = 0;

	search->nodes[root].parent = NO_BLOCK;
	for (int at = root; at != NO_BLOCK;) {
		const struct flow_block *block = &search->graph->blocks.items[at];
		struct node *node = &search->nodes[at];

		if (!node->order) {
			node->order = node->low = ++*order;
			search->stack[height++] = at;
		}
		if (node->next_edge < block->edge_count) {
			int edge = block->first_edge + node->next_edge++, to = search->graph->edges.items[edge];

			if (stays(search, at, edge) && !search->nodes[to].order) {
				search->nodes[to].parent = at;
				at = to;
			} else if (stays(search, at, edge) && search->nodes[to].component == NO_BLOCK) {
				node->low = MIN(node->low, search->nodes[to].order);
			}
			continue;
		}
		while (node->low == node->order && node->component == NO_BLOCK)
			search->nodes[search->stack[--height]].component = at;
		if ((at = node->parent) != NO_BLOCK)
			search->nodes[at].low = MIN(search->nodes[at].low, node->low);
	}
}

static void find_components(struct search *search)
{
	int order = 0;

	for (struct node *node = search->nodes; node < search->nodes + search->count; node++) {
		node->order = node->next_edge = 0;
		node->component = NO_BLOCK;
	}
	for (int block = 0; block < search->count; block++)
		if (!search->nodes[block].order && !search->nodes[block].left_out)
			connect_from(search, block, &order);
}

static bool lies_on_a_cycle(const struct search *search, int from, int edge)
{
	return !search->nodes[from].left_out && stays(search, from, edge) &&
	       search->nodes[from].component == search->nodes[search->graph->edges.items[edge]].component;
}

static bool is_in_new_loop(const struct search *search, int block)
{
	return search->nest->loop_of[block] >= search->first_loop;
}

static void add_loops(struct search *search, int depth)
{
	struct nest *nest = search->nest;
	AUTO_FREE int *loop_of_root = allocate(search->count * sizeof(int)); /* from 1 */

	search->first_loop = (int)nest->loops.count;
	for (int block = 0; block < search->count; block++)
		FOR_EACH_EDGE (edge, search->graph, block) {
			if (!lies_on_a_cycle(search, block, edge) || loop_of_root[search->nodes[block].component])
				continue;
			*ARRAY_PUSH(nest->loops) =
				(struct nested_loop){nest->loop_of[block], depth, NO_BLOCK, NO_BLOCK, true};
			loop_of_root[search->nodes[block].component] = (int)nest->loops.count;
		}
	for (int block = 0; block < search->count; block++)
		if (!search->nodes[block].left_out && loop_of_root[search->nodes[block].component])
			nest->loop_of[block] = loop_of_root[search->nodes[block].component] - 1;
}

static void enter_at(struct search *search, int block)
{
	struct nested_loop *loop = &search->nest->loops.items[search->nest->loop_of[block]];

	search->nodes[block].is_entry = true;
	if (loop->head == NO_BLOCK || block < loop->head)
		loop->head = block;
}

/* A way in from code that is not known to run, such as an exception's handler, makes no entry. */
static void find_entries(struct search *search)
{
	const int *loop_of = search->nest->loop_of;

	for (int block = 0; block < search->count; block++)
		search->nodes[block].is_entry = false;
	if (is_in_new_loop(search, search->graph->entry))
		enter_at(search, search->graph->entry);
	for (int block = 0; block < search->count; block++)
		FOR_EACH_EDGE (edge, search->graph, block) {
			int to = search->graph->edges.items[edge];

			if (search->nodes[block].reachable && is_in_new_loop(search, to) &&
			    loop_of[to] != loop_of[block])
				enter_at(search, to);
		}
	for (int block = 0; block < search->count; block++)
		if (is_in_new_loop(search, block) && search->nest->loops.items[loop_of[block]].head == NO_BLOCK)
			enter_at(search, block);
}

static bool may_leave_loop(const struct search *search, int block)
{
	FOR_EACH_EDGE (edge, search->graph, block)
		if (search->nest->loop_of[search->graph->edges.items[edge]] != search->nest->loop_of[block])
			return true;
	return search->graph->blocks.items[block].leaves;
}

static bool leads_back(const struct search *search, int from, int edge)
{
	int to = search->graph->edges.items[edge];

	return !search->cut[edge] && search->nodes[to].is_entry &&
	       search->nest->loop_of[to] == search->nest->loop_of[from];
}

/*
 * An inner loop may share its head with the outer one. It differs from a second path through the same loop in that it
 * never tests whether the outer one is over.
 */
static void cut_ways_back(struct search *search)
{
	const int *loop_of = search->nest->loop_of;
	AUTO_FREE bool *has_tested_way = allocate(search->nest->loops.count);

	for (int block = 0; block < search->count; block++)
		search->nodes[block].left_out = !is_in_new_loop(search, block) || may_leave_loop(search, block);
	find_components(search);
	for (int block = 0; block < search->count; block++)
		FOR_EACH_EDGE (edge, search->graph, block)
			if (leads_back(search, block, edge) && !lies_on_a_cycle(search, block, edge))
				search->cut[edge] = has_tested_way[loop_of[block]] = true;
	for (int block = 0; block < search->count; block++) {
		FOR_EACH_EDGE (edge, search->graph, block)
			search->cut[edge] |= leads_back(search, block, edge) && !has_tested_way[loop_of[block]];
		search->nodes[block].left_out = !is_in_new_loop(search, block);
	}
}

static void describe_loops(struct nest *nest)
{
	for (int block = 0; nest->loops.items && block < (int)nest->graph.blocks.count; block++) {
		const struct flow_block *code = &nest->graph.blocks.items[block];

		if (nest->loop_of[block] == NO_LOOP || code->start == code->end)
			continue;
		struct nested_loop *loop = &nest->loops.items[nest->loop_of[block]];
		if (loop->first_own == NO_BLOCK || block == loop->head)
			loop->first_own = block;
	}
	ARRAY_FOR_EACH (loop, nest->loops)
		if (loop->outer != NO_LOOP)
			nest->loops.items[loop->outer].innermost = false;
}

struct nest nest_of(struct flow_graph graph)
{
	struct nest nest = {graph, .loop_of = reallocate(NULL, graph.blocks.count, sizeof(int))};
	AUTO_FREE struct node *nodes = allocate(graph.blocks.count * sizeof(*nodes));
	AUTO_FREE int *stack = allocate(graph.blocks.count * sizeof(*stack));
	AUTO_FREE bool *cut = allocate(graph.edges.count);
	struct search search = {&nest, &nest.graph, (int)graph.blocks.count, 0, nodes, stack, cut};

	for (int block = 0; block < search.count; block++)
		nest.loop_of[block] = NO_LOOP;
	if (!search.count || graph.entry == NO_BLOCK)
		return nest;
	mark_reachable(&search);
	for (int depth = 1; depth <= DEPTH_LIMIT; depth++) {
		find_components(&search);
		add_loops(&search, depth);
		if (search.first_loop == (int)nest.loops.count)
			break;
		find_entries(&search);
		cut_ways_back(&search);
	}
	describe_loops(&nest);
	return nest;
}

void nest_deinit(struct nest *nest)
{
	flow_graph_deinit(&nest->graph);
	free(nest->loops.items);
	free(nest->loop_of);
}

bool nest_holds(const struct nest *nest, int loop, int block)
{
	int around = nest->loop_of[block];

	while (around > loop)
		around = nest->loops.items[around].outer;
	return around == loop;
}
