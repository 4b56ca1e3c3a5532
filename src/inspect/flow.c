#include "inspect/flow.h"

#include <stdlib.h>

#define SEVERAL (-2)

static bool adjoins_next(const struct listing *listing, int index)
{
	const struct step *step = &listing->steps.items[index];

	return index + 1 < (int)listing->steps.count && step->address + step->operation.size == step[1].address;
}

static bool goes_on(const struct listing *listing, int index)
{
	enum flow flow = listing->steps.items[index].operation.flow;

	return (flow == FLOW_ON || flow == FLOW_BRANCH || flow == FLOW_CALL) && adjoins_next(listing, index);
}

static void find_targets(struct listing *listing)
{
	ARRAY_FOR_EACH (step, listing->steps) {
		int index = listing_step_from(listing, step->operation.target);
		bool jumps = step->operation.flow == FLOW_BRANCH || step->operation.flow == FLOW_JUMP;

		step->target = jumps && index < (int)listing->steps.count &&
					       listing->steps.items[index].address == step->operation.target
				       ? index
				       : NOWHERE;
	}
}

static void add_step(struct listing *listing, int loop, int step)
{
	listing->steps.items[step].loop = loop;
	for (; loop != NOWHERE; loop = listing->loops.items[loop].outer) {
		struct listed_loop *around = &listing->loops.items[loop];

		around->first = around->size++ ? around->first : step;
		around->last = around->test = step;
	}
}

void flow_add_loops(struct listing *listing, const struct nest *nest)
{
	int before = (int)listing->loops.count;

	ARRAY_FOR_EACH (loop, nest->loops)
		*ARRAY_PUSH(listing->loops) = (struct listed_loop){
			.address = loop->first_own == NO_BLOCK ? 0 : nest->graph.blocks.items[loop->first_own].start,
			.outer = loop->outer == NO_LOOP ? NOWHERE : before + loop->outer,
			.first = NOWHERE,
			.last = NOWHERE,
			.test = NOWHERE};
	ARRAY_FOR_EACH (block, nest->graph.blocks) {
		int loop = nest->loop_of[block - nest->graph.blocks.items],
		    end = listing_step_from(listing, block->end);

		for (int step = listing_step_from(listing, block->start); loop != NO_LOOP && step < end; step++)
			if (listing->steps.items[step].loop == NOWHERE)
				add_step(listing, before + loop, step);
	}
}

static bool enters_a_loop(const struct listing *listing, int jump)
{
	int loop = listing->steps.items[listing->steps.items[jump].target].loop;

	return loop != NOWHERE && !listing_loop_holds(listing, loop, jump);
}

/* For each step, the one jump that leads to it, NOWHERE or SEVERAL. Those into a loop are too rare to count. */
static int *find_jumps_to(const struct listing *listing)
{
	int *jumps = reallocate(NULL, listing->steps.count, sizeof(*jumps));

	for (size_t i = 0; i < listing->steps.count; i++)
		jumps[i] = NOWHERE;
	for (size_t i = 0; i < listing->steps.count; i++) {
		int target = listing->steps.items[i].target;

		if (target != NOWHERE && !enters_a_loop(listing, (int)i))
			jumps[target] = jumps[target] == NOWHERE ? (int)i : SEVERAL;
	}
	return jumps;
}

/*
 * A timer sample names the instruction that would have run next, so its time belongs to the one that ran before. At the
 * head of a loop that is nearly always the jump back. Where it could be any of several, the time stays where it fell.
 */
static void find_causes(struct listing *listing)
{
	AUTO_FREE int *jumps = find_jumps_to(listing);
	struct step *steps = listing->steps.items;
	bool entered_from_above = false;

	for (int i = 0; i < (int)listing->steps.count; i++) {
		if (jumps[i] == NOWHERE)
			steps[i].cause = entered_from_above ? i - 1 : i;
		else
			steps[i].cause = jumps[i] == SEVERAL || entered_from_above ? i : jumps[i];
		bool never_runs = steps[i].operation.padding && !entered_from_above && jumps[i] == NOWHERE;
		entered_from_above = goes_on(listing, i) && !never_runs;
	}
	ARRAY_FOR_EACH (loop, listing->loops)
		if (loop->size && jumps[loop->first] >= loop->first)
			steps[loop->first].cause = jumps[loop->first];
}

void flow_analyse(struct listing *listing)
{
	if (!listing->steps.count)
		return;
	find_targets(listing);
	find_causes(listing);
}
