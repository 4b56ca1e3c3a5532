#include "collectors/replay/estimate/pace.h"

#include <stdlib.h>
#include <string.h>

/* Relative: how much one trace is taken to differ from the real run until there are enough to show it. */
#define ASSUMED_SCATTER 0.5
/* Between the speeds that two true counters of the same code can imply. */
#define WIDEST_DISAGREEMENT 2

/* Sums over weighted pairs of a real rate and a traced one. */
struct pairs {
	double weight, weight_squares;
	double real, traced, real_squares, traced_squares, products;
};

struct counter {
	struct pairs pairs; /* steps a real cycle, and steps a modelled one */
	unsigned moves, traced_moves, reversals;
	double weight;
};

static void add_pair(struct pairs *pairs, double real, double traced, double weight)
{
	real *= weight;
	traced *= weight;
	pairs->weight += weight;
	pairs->weight_squares += weight * weight;
	pairs->real += real;
	pairs->traced += traced;
	pairs->real_squares += real * real;
	pairs->traced_squares += traced * traced;
	pairs->products += real * traced;
}

/* A ratio of sums stays true where a short trace catches a counter at rest or in a burst. A mean of ratios would not.
 */
static double ratio_of(const struct pairs *pairs)
{
	return pairs->real / pairs->traced;
}

static double effective_count(const struct pairs *pairs)
{
	return pairs->weight * pairs->weight / pairs->weight_squares;
}

/* Of one pair of the usual weight, relative to the mean. Those of little weight may scatter far more. */
static double variance_of(const struct pairs *pairs)
{
	double ratio = ratio_of(pairs), count = effective_count(pairs);
	double residuals = pairs->real_squares - 2 * ratio * pairs->products + ratio * ratio * pairs->traced_squares;

	return fmax(0, residuals) * count / (pairs->real * pairs->real) * count / fmax(1, count - 1) +
	       ASSUMED_SCATTER * ASSUMED_SCATTER / count;
}

static struct counter *counter_of(struct map *counters, const struct counter_move *move)
{
	return map_obtain(counters, &move->counter, sizeof(move->counter), sizeof(struct counter));
}

static double per_modelled_cycle(const struct counter_move *move, const struct kept_stretch *kept)
{
	return move->per_instruction * kept->instructions / kept->modelled_cycles;
}

static void add_moves(struct map *counters, const struct kept_stretch *kept)
{
	const struct stretch *stretch = &kept->stretch;

	for (const struct counter_move *move = stretch->moves; move < stretch->moves + stretch->move_count; move++) {
		struct counter *counter = counter_of(counters, move);

		counter->reversals += move->per_second < 0;
		if (move->per_second < 0)
			continue;
		counter->moves += move->per_second > 0;
		counter->traced_moves += move->per_instruction > 0;
		add_pair(&counter->pairs, move->per_second / stretch->clock_hz, per_modelled_cycle(move, kept),
			 kept->progress_weight);
	}
}

/* One that often starts again is still a counter if its other moves agree closely with the traces. */
static bool is_steady(const struct counter *counter)
{
	return counter->moves > counter->reversals + FEWEST_MOVES &&
	       variance_of(&counter->pairs) < ASSUMED_SCATTER * ASSUMED_SCATTER;
}

/*
 * A word that implies a crawl counts only some inner loop, and starts again between two readings. One that implies a
 * race is a pointer that leaps to its next row too seldom for the traces to see.
 */
static bool is_credible(const struct counter *counter)
{
	double per_cycle = ratio_of(&counter->pairs);

	return counter->moves >= FEWEST_MOVES && counter->traced_moves >= FEWEST_MOVES &&
	       (keeps_its_direction(counter->moves, counter->reversals) || is_steady(counter)) &&
	       per_cycle * MOST_SLOWNESS > 1 && per_cycle < FASTEST_PACE;
}

struct vote {
	const struct counter_move *move;
	const struct counter *counter;
};

static int slowest_first(const void *first, const void *second)
{
	double a = ratio_of(&((const struct vote *)first)->counter->pairs),
	       b = ratio_of(&((const struct vote *)second)->counter->pairs);

	return (a > b) - (a < b);
}

static double median_ratio(struct vote *votes, size_t count)
{
	double left = 0;

	qsort(votes, count, sizeof(*votes), slowest_first);
	for (size_t i = 0; i < count; i++)
		left += votes[i].counter->weight / 2;
	for (size_t i = 0; i < count; i++)
		if ((left -= votes[i].counter->weight) < 0)
			return ratio_of(&votes[i].counter->pairs);
	return 0;
}

/* Among many words, some that start again unseen keep their direction by chance. The others outvote them. */
static void measure_progress(struct map *counters, struct kept_stretch *kept)
{
	const struct stretch *stretch = &kept->stretch;
	struct vote votes[MOST_COUNTERS];
	double real = 0, traced = 0, weights = 0;
	size_t count = 0;

	for (const struct counter_move *move = stretch->moves; move < stretch->moves + stretch->move_count; move++) {
		votes[count] = (struct vote){move, counter_of(counters, move)};
		count += move->per_second >= 0 && votes[count].counter->weight;
	}
	double median = median_ratio(votes, count);
	for (const struct vote *vote = votes; vote < votes + count; vote++) {
		const struct counter *counter = vote->counter;
		double unit = counter->weight * counter->pairs.weight / counter->pairs.real;

		if (fabs(log(ratio_of(&counter->pairs) / median)) > log(WIDEST_DISAGREEMENT))
			continue;
		real += unit * vote->move->per_second;
		traced += unit * per_modelled_cycle(vote->move, kept);
		weights += counter->weight;
	}
	/* Counters that move together are one piece of evidence, and a rough one alone is less than that. */
	kept->real_progress = real / fmax(weights, 1);
	kept->traced_progress = traced / fmax(weights, 1);
	for (size_t i = 0; traced > 0 && i < kept->part_count; i++)
		kept->parts[i].function->moves_counters = true;
}

static bool has_readings(const struct kept_stretch *kept)
{
	return kept->stretch.kind == STRETCH_PACED || kept->stretch.move_count;
}

static void count_trace(struct known_function *function, const struct kept_stretch *kept)
{
	function->paced_traces += has_readings(kept);
	function->paced_instructions += has_readings(kept) * kept->instructions;
}

/* That of all code counts as one more trace. */
static double usual_length(const struct known_function *function, const struct known_function *whole)
{
	return (function->paced_instructions + whole->paced_instructions / whole->paced_traces) /
	       (function->paced_traces + 1);
}

/*
 * A trace that meets a burst of steps often ends soon after, so traces count by their length. But only among their
 * like: a simple loop gets far longer ones than other code.
 */
static void weigh_traces(struct evidence *evidence)
{
	struct known_function *whole = &evidence->whole;

	whole->paced_traces = whole->paced_instructions = 0;
	MAP_FOR_EACH (struct known_function, function, &evidence->functions)
		function->paced_traces = function->paced_instructions = 0;
	for (size_t i = 0; i < evidence->count; i++) {
		const struct kept_stretch *kept = evidence_stretch(evidence, i);

		count_trace(kept->main_function, kept);
		count_trace(whole, kept);
	}
	for (size_t i = 0; i < evidence->count; i++) {
		struct kept_stretch *kept = evidence_stretch(evidence, i);

		kept->progress_weight =
			has_readings(kept) ? kept->instructions / usual_length(kept->main_function, whole) : 0;
	}
}

void pace_measure_progress(struct evidence *evidence)
{
	struct map counters = {0};

	weigh_traces(evidence);
	for (size_t i = 0; i < evidence->count; i++)
		add_moves(&counters, evidence_stretch(evidence, i));
	MAP_FOR_EACH (struct counter, counter, &counters)
		counter->weight = is_credible(counter) ? 1 / variance_of(&counter->pairs) : 0;
	for (size_t i = 0; i < evidence->count; i++)
		measure_progress(&counters, evidence_stretch(evidence, i));
	map_clear(&counters);
}

static double likeness(const struct kept_stretch *a, const struct kept_stretch *b)
{
	double apart = (a->stretch.time - b->stretch.time) / (2 * FADING_SECONDS);
	bool same_thread = !memcmp(&a->stretch.thread, &b->stretch.thread, sizeof(a->stretch.thread));

	return (same_thread ? 1 : WEIGHT_OF_A_STOPGAP) / (1 + apart * apart);
}

struct pace pace_of(struct evidence *evidence, const struct kept_stretch *trace)
{
	struct pairs pairs = {0};

	for (size_t i = 0; i < evidence->count; i++) {
		const struct kept_stretch *kept = evidence_stretch(evidence, i);

		if (has_readings(kept) && kept->stretch.program == trace->stretch.program)
			add_pair(&pairs, kept->real_progress, kept->traced_progress,
				 kept->progress_weight * likeness(kept, trace));
	}
	if (!(pairs.real > 0 && pairs.traced > 0))
		return (struct pace){.error = INFINITY};
	double scatter = sqrt(variance_of(&pairs));
	return (struct pace){ratio_of(&pairs), scatter, Z_95 * scatter / sqrt(effective_count(&pairs))};
}
