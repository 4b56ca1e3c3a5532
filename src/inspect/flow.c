#include "inspect/flow.h"

#include <stdlib.h>
#include <string.h>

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

		step->loop = NOWHERE;
		step->target = jumps && index < (int)listing->steps.count &&
					       listing->steps.items[index].address == step->operation.target
				       ? index
				       : NOWHERE;
	}
}

/* Not every backward jump closes a loop: rare cases are put at the end, and jump back from there. */
static bool leads_to(const struct listing *listing, int first, int last, bool *reached)
{
	int furthest = first;

	memset(reached + first, 0, last - first + 1);
	reached[first] = true;
	for (int i = first; i < last && i <= furthest; i++) {
		const struct step *step = &listing->steps.items[i];
		int next = goes_on(listing, i) ? i + 1 : NOWHERE;

		if (!reached[i])
			continue;
		/* A jump through a table may lead anywhere. */
		if (step->operation.flow == FLOW_JUMP && !step->operation.target && !step->operation.slot)
			return true;
		for (int way = 0; way < 2; way++, next = step->target)
			if (next > i && next <= last) {
				reached[next] = true;
				furthest = next > furthest ? next : furthest;
			}
	}
	return reached[last];
}

/* A function that calls must set up its frame first. Go starts one afresh after it has made the stack larger. */
static bool restarts_function(const struct listing *listing, int first, int last)
{
	for (int i = 0; first == 0 && i < last; i++)
		if (listing->steps.items[i].operation.flow == FLOW_CALL)
			return true;
	return false;
}

static int longer_first(const void *first, const void *second)
{
	const struct step_span *a = first, *b = second;

	return (b->last - b->first) - (a->last - a->first) ?: a->first - b->first;
}

/* Jumps back to one head make one loop. */
static void find_loops(struct listing *listing)
{
	int count = (int)listing->steps.count;
	AUTO_FREE bool *reached = allocate(count);
	AUTO_FREE bool *is_head = allocate(count);

	for (int last = count - 1; last >= 0; last--) {
		int first = listing->steps.items[last].target;

		if (first == NOWHERE || first > last || is_head[first] || restarts_function(listing, first, last) ||
		    !leads_to(listing, first, last, reached))
			continue;
		is_head[first] = true;
		*ARRAY_PUSH(listing->loops) = (struct step_span){first, last};
	}
	if (listing->loops.count)
		qsort(listing->loops.items, listing->loops.count, sizeof(struct step_span), longer_first);
	ARRAY_FOR_EACH (loop, listing->loops)
		for (int i = loop->first; i <= loop->last; i++)
			listing->steps.items[i].loop = (int)(loop - listing->loops.items);
}

static bool enters_a_loop(const struct listing *listing, int jump)
{
	int loop = listing->steps.items[listing->steps.items[jump].target].loop;

	return loop != NOWHERE && (jump < listing->loops.items[loop].first || jump > listing->loops.items[loop].last);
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
		if (jumps[loop->first] == loop->last)
			steps[loop->first].cause = loop->last;
}

void flow_analyse(struct listing *listing)
{
	if (!listing->steps.count)
		return;
	find_targets(listing);
	find_loops(listing);
	find_causes(listing);
}
