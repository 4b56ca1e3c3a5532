#include "inspect/heat.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* When a load has come back, the instructions that waited behind it finish together with it. */
#define STEPS_AFTER_A_MISS 6
/* With less of the time than this, the loops are not where the function's time goes. */
#define LEAST_LOOP_SHARE 0.1
#define LEAST_TYPICAL_SHARE 0.1
/* Below this, the time after an access may as well be that of a hit. */
#define NOTABLE_MISS_SHARE 0.2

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

static int step_of_site(const struct listing *listing, const struct site *site)
{
	bool in_file = listing->path && !strcmp(site->module->path, listing->path) &&
		       !strcmp(site->module->build_id, listing->build_id);

	return in_file ? listing_step_at_offset(listing, site->offset) : NOWHERE;
}

/* How a function's miss time is divided among its sites. */
struct miss_split {
	bool by_time; /* of the sites that follow an access, because nothing says which of those missed */
	double factor;
};

static double miss_weight(const struct listing *listing, const struct site *site, bool by_time)
{
	if (!by_time)
		return site->miss_seconds;
	int sampled = step_of_site(listing, site);
	if (sampled == NOWHERE)
		return 0;
	int cause = listing->steps.items[sampled].cause;
	return access_at_or_before(listing, cause) == cause ? site->seconds : 0;
}

/* Replay marks the sites only while it covers the function, and counters mark none. */
static struct miss_split split_misses(const struct listing *listing, const struct profile *profile,
				      const struct function *function)
{
	struct value missed = profile_value(profile, &function->tally, Q_L1D_MISS_TIME);
	bool notable = missed.number >= NOTABLE_MISS_SHARE * tally_sum(&function->tally, Q_USER_TIME);

	for (int by_time = 0; value_known(missed) && by_time <= notable; by_time++) {
		double sum = 0;

		MAP_FOR_EACH (const struct site, site, &function->sites)
			sum += miss_weight(listing, site, by_time);
		if (sum > 0)
			return (struct miss_split){by_time, missed.number / sum};
	}
	return (struct miss_split){0};
}

static void add_site(struct heat *heat, const struct listing *listing, const struct site *site, struct miss_split split)
{
	int sampled = step_of_site(listing, site);

	heat->seconds += site->seconds;
	heat->samples += site->samples;
	if (sampled == NOWHERE) {
		heat->unlisted_seconds += site->seconds;
		return;
	}
	int cause = listing->steps.items[sampled].cause, access = access_at_or_before(listing, cause);
	double missed = fmin(split.factor * miss_weight(listing, site, split.by_time), site->seconds);
	if (access == NOWHERE || missed <= 0) {
		heat->steps[cause].seconds += site->seconds;
		return;
	}
	heat->steps[cause].seconds += site->seconds - missed;
	heat->steps[access].seconds += missed;
	heat->steps[access].miss_seconds += missed;
}

/* Of a loop's own, or of all if that is NOWHERE. */
static int hottest_step(const struct heat *heat, const struct listing *listing, int loop)
{
	int hottest = NOWHERE;

	for (int i = 0; i < (int)listing->steps.count; i++)
		if ((loop == NOWHERE || listing->steps.items[i].loop == loop) &&
		    (hottest == NOWHERE || heat->steps[i].seconds > heat->steps[hottest].seconds))
			hottest = i;
	return hottest;
}

/* Around a line of the jump that closes the loop. Cold moves do not count, as they often carry some far-off line. */
static void mark_loop_rows(struct heat *heat, const struct listing *listing, const struct code_line *closing)
{
	const struct listed_loop *loop = &listing->loops.items[heat->hot_loop];
	int first = closing->row, last = closing->row;

	for (int i = loop->first; i <= loop->last; i++) {
		const struct step *step = &listing->steps.items[i];
		bool counts = heat->steps[i].seconds > 0 || step->operation.flow != FLOW_ON || step->operation.bits;

		ARRAY_FOR_EACH (line, step->lines)
			if (counts && (*line)->section == closing->section &&
			    listing_loop_holds(listing, heat->hot_loop, i)) {
				first = MIN(first, (*line)->row);
				last = MAX(last, (*line)->row);
			}
	}
	const struct source_row *rows = listing->rows.items;
	while (closing->section->file == loop->file && first && rows[first - 1].kind == ROW_LINE &&
	       rows[first - 1].section == closing->section && rows[first - 1].number >= loop->line &&
	       closing->section->declared_at <= loop->line)
		first--;
	for (int row = first; row <= last; row++)
		heat->rows[row].in_hot_loop = true;
}

static void mark_hot_loop(struct heat *heat, const struct listing *listing)
{
	heat->loop_seconds = 0;
	for (size_t row = 0; row < listing->rows.count; row++)
		heat->rows[row].in_hot_loop = false;
	if (heat->hot_loop == NOWHERE)
		return;
	const struct listed_loop *loop = &listing->loops.items[heat->hot_loop];
	for (int i = loop->first; i <= loop->last; i++)
		heat->loop_seconds += listing_loop_holds(listing, heat->hot_loop, i) ? heat->steps[i].seconds : 0;
	ARRAY_FOR_EACH (line, listing->steps.items[loop->test].lines)
		mark_loop_rows(heat, listing, *line);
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
	heat->focus = hottest_step(heat, listing, heat->hot_loop);
	mark_hot_loop(heat, listing);
}

void heat_choose_loop(struct heat *heat, const struct listing *listing, uint64_t address)
{
	for (int loop = 0; loop < (int)listing->loops.count; loop++) {
		int focus = listing->loops.items[loop].address == address ? hottest_step(heat, listing, loop) : NOWHERE;

		if (focus == NOWHERE)
			continue;
		heat->focus = focus;
		heat->hot_loop = loop;
		mark_hot_loop(heat, listing);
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
	if (listing->steps.items[step].operation.bits)
		row->typed_seconds += heat->steps[step].seconds;
}

static void measure_rows(struct heat *heat, const struct listing *listing)
{
	struct row_heat *end = heat->rows + listing->rows.count;

	for (struct row_heat *row = heat->rows; row < end; row++)
		*row = (struct row_heat){.hottest_step = NOWHERE, .typical_step = NOWHERE};
	for (int i = 0; i < (int)listing->steps.count; i++)
		ARRAY_FOR_EACH (line, listing->steps.items[i].lines)
			add_to_row(heat, listing, &heat->rows[(*line)->row], i);
	for (struct row_heat *row = heat->rows; row < end; row++)
		if (row->typed_seconds < LEAST_TYPICAL_SHARE * row->warmth.seconds)
			row->typical_step = row->hottest_step;
}

void heat_measure(struct heat *heat, const struct listing *listing, const struct profile *profile,
		  const struct function *function)
{
	heat_deinit(heat);
	heat->steps = allocate((listing->steps.count + 1) * sizeof(*heat->steps));
	heat->rows = allocate((listing->rows.count + 1) * sizeof(*heat->rows));
	if (function) {
		struct miss_split split = split_misses(listing, profile, function);

		MAP_FOR_EACH (const struct site, site, &function->sites)
			add_site(heat, listing, site, split);
	}
	measure_rows(heat, listing);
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
