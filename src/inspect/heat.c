#include "inspect/heat.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* When a load has come back, the instructions that waited behind it finish together with it. */
#define STEPS_AFTER_A_MISS 6
/* With less of the time than this, the loops are not where the function's time goes. */
#define LEAST_LOOP_SHARE 0.1

void heat_deinit(struct heat *heat)
{
	free(heat->steps);
	free(heat->rows);
	*heat = (struct heat){0};
}

static int access_at_or_before(const struct listing *listing, int index)
{
	for (int i = 0; i < STEPS_AFTER_A_MISS; i++) {
		const struct step *step = &listing->steps.items[index];

		if (step->operation.load_bytes || step->operation.store_bytes)
			return index;
		index = step->cause;
	}
	return NOWHERE;
}

static void add_site(struct heat *heat, const struct listing *listing, const struct site *site)
{
	bool in_file = listing->path && !strcmp(site->module->path, listing->path) &&
		       !strcmp(site->module->build_id, listing->build_id);
	int sampled = in_file ? listing_step_at_offset(listing, site->offset) : NOWHERE;

	heat->seconds += site->seconds;
	heat->samples += site->samples;
	if (sampled == NOWHERE) {
		heat->unlisted_seconds += site->seconds;
		return;
	}
	int cause = listing->steps.items[sampled].cause, access = access_at_or_before(listing, cause);
	double missed = access == NOWHERE ? 0 : fmax(0, fmin(site->miss_seconds, site->seconds));
	heat->steps[cause].seconds += site->seconds - missed;
	if (missed > 0) {
		heat->steps[access].seconds += missed;
		heat->steps[access].miss_seconds += missed;
	}
}

static int hottest_between(const struct heat *heat, int first, int last)
{
	int hottest = first;

	for (int i = first; i <= last; i++)
		if (heat->steps[i].seconds > heat->steps[hottest].seconds)
			hottest = i;
	return hottest;
}

static void find_hot_loop(struct heat *heat, const struct listing *listing)
{
	AUTO_FREE double *own_seconds = allocate((listing->loops.count + 1) * sizeof(*own_seconds));
	double in_loops = 0, most = 0;
	int hottest = NOWHERE;

	for (size_t i = 0; i < listing->steps.count; i++) {
		int loop = listing->steps.items[i].loop;

		if (loop == NOWHERE)
			continue;
		in_loops += heat->steps[i].seconds;
		if ((own_seconds[loop] += heat->steps[i].seconds) > most) {
			most = own_seconds[loop];
			hottest = loop;
		}
	}
	heat->hot_loop = in_loops >= LEAST_LOOP_SHARE * heat->seconds ? hottest : NOWHERE;
	struct loop span = heat->hot_loop == NOWHERE ? (struct loop){0, (int)listing->steps.count - 1}
						     : listing->loops.items[heat->hot_loop];
	heat->focus = hottest_between(heat, span.first, span.last);
	for (int i = span.first; heat->hot_loop != NOWHERE && i <= span.last; i++) {
		heat->loop_seconds += heat->steps[i].seconds;
		ARRAY_FOR_EACH (line, listing->steps.items[i].lines)
			heat->rows[(*line)->row].in_hot_loop = true;
	}
}

/* Of two that are equally hot, as most cold ones are, the wider says more about how the line was compiled. */
static bool is_more_typical(const struct heat *heat, const struct listing *listing, int step, int other)
{
	unsigned bits = listing->steps.items[step].operation.bits;

	if (!bits || other == NOWHERE)
		return bits;
	double lead = heat->steps[step].seconds - heat->steps[other].seconds;
	return lead > 0 || (lead == 0 && bits > listing->steps.items[other].operation.bits);
}

static void add_to_row(struct heat *heat, const struct listing *listing, struct row_heat *row, int step)
{
	row->warmth.seconds += heat->steps[step].seconds;
	row->warmth.miss_seconds += heat->steps[step].miss_seconds;
	if (row->hottest_step == NOWHERE || heat->steps[step].seconds > heat->steps[row->hottest_step].seconds)
		row->hottest_step = step;
	if (is_more_typical(heat, listing, step, row->typical_step))
		row->typical_step = step;
}

void heat_measure(struct heat *heat, const struct listing *listing, const struct function *function)
{
	heat_deinit(heat);
	heat->steps = allocate((listing->steps.count + 1) * sizeof(*heat->steps));
	heat->rows = allocate((listing->rows.count + 1) * sizeof(*heat->rows));
	if (function)
		MAP_FOR_EACH (const struct site, site, &function->sites)
			add_site(heat, listing, site);
	for (size_t i = 0; i < listing->rows.count; i++)
		heat->rows[i] = (struct row_heat){.hottest_step = NOWHERE, .typical_step = NOWHERE};
	for (int i = 0; i < (int)listing->steps.count; i++)
		ARRAY_FOR_EACH (line, listing->steps.items[i].lines)
			add_to_row(heat, listing, &heat->rows[(*line)->row], i);
	find_hot_loop(heat, listing);
}

const struct code_line *heat_hottest_line(const struct heat *heat, const struct listing *listing)
{
	AUTO_FREE double *seconds = allocate((listing->rows.count + 1) * sizeof(*seconds));
	const struct code_line *hottest = NULL;
	double most = heat->unlisted_seconds;

	for (size_t i = 0; i < listing->steps.count; i++) {
		const struct code_line *line = step_own_line(&listing->steps.items[i]);

		if (line && (seconds[line->row] += heat->steps[i].seconds) > most) {
			most = seconds[line->row];
			hottest = line;
		}
	}
	return hottest;
}
