#include "model/advice/nests.h"

#include "model/advice/iteration.h"
#include "model/advice/rule.h"
#include "model/metrics/metric.h"

#include <stdlib.h>
#include <string.h>

/* In longer passes, the branches at their ends cost little. */
#define SHORT_PASS 32

/* The loops of a nest share their traces, so these are in proportion even where their speeds are not. */
static double traced_iterations(const struct loop *part)
{
	return part->evidence.facts[FACT_ITERATIONS_PER_TRACE] * part->evidence.traces;
}

static double mispredictions_of(const struct loop *part)
{
	return traced_iterations(part) * part->evidence.facts[FACT_MISPREDICTIONS];
}

static const struct loop *most_mispredicted(const struct source_loop *nest)
{
	const struct loop *worst = NULL;

	ARRAY_FOR_EACH (part, nest->parts)
		if (mispredictions_of(*part) > (worst ? mispredictions_of(worst) : 0))
			worst = *part;
	return worst;
}

/* An iteration of any part counts as one of the whole. */
static struct advice judge_as_one(const struct profile *profile, const struct source_loop *nest, bool blames_an_exit)
{
	struct loop whole = *most_mispredicted(nest);
	double *facts = whole.evidence.facts, iterations = 0;

	whole.tally = nest->tally;
	facts[FACT_WORST_IS_EXIT] = blames_an_exit;
	ARRAY_FOR_EACH (part, nest->parts)
		iterations += traced_iterations(*part);
	for (enum loop_fact fact = 0; fact < FACTS_PER_ITERATION; fact++) {
		facts[fact] = 0;
		ARRAY_FOR_EACH (part, nest->parts)
			facts[fact] += (*part)->evidence.facts[fact] * traced_iterations(*part) / iterations;
	}
	const struct iteration iteration = iteration_of(profile, &whole);
	struct suspect suspect = blame_branches(&iteration);
	return suspect.cycles >= LEAST_LOSS * iteration.cycles ? suspect.advice : (struct advice){0};
}

/* The paths through one loop of the source may compile into a nest. */
static struct advice judge_paths(const struct profile *profile, const struct source_loop *loop)
{
	const struct loop *worst = most_mispredicted(loop);

	ARRAY_FOR_EACH (part, loop->parts)
		if (worst && (*part)->offset == worst->outer && loop_has_traces(*part))
			return judge_as_one(profile, loop, false);
	return (struct advice){0};
}

static bool is_same_line(const char *a, const char *b)
{
	return a && b && !strcmp(a, b);
}

static bool is_same_in_source(const struct loop *a, const struct loop *b)
{
	return a == b || is_same_line(a->line, b->line);
}

static bool is_short(const struct profile *profile, const struct loop *loop)
{
	struct value trips = metric_value(METRIC_TRIP_COUNT, profile, &loop->tally);

	return value_known(trips) && trips.number < SHORT_PASS;
}

/* The short loops just inside this one, and then itself. */
static struct source_loop nest_of(const struct profile *profile, const struct loop *outer)
{
	struct source_loop nest = {0};

	MAP_FOR_EACH (const struct loop, row, &profile->loops)
		if (row->outer == outer->offset && row->depth > outer->depth && row->file == outer->file &&
		    loop_has_traces(row) && is_short(profile, row))
			*ARRAY_PUSH(nest.parts) = row;
	*ARRAY_PUSH(nest.parts) = outer;
	ARRAY_FOR_EACH (part, nest.parts)
		tally_merge(&nest.tally, &(*part)->tally, MERGE_IN_SEQUENCE);
	return nest;
}

/* The tests that choose among a short loop's remainders lie in the loop around it, but keep its line. */
static const struct loop *loop_of_branch(const struct source_loop *nest, const struct loop *worst)
{
	ARRAY_FOR_EACH (part, nest->parts)
		if (is_same_line((*part)->line, worst->evidence.branch_line))
			return *part;
	return worst;
}

static double seconds_of_its_copies(const struct source_loop *nest, const struct loop *loop)
{
	double seconds = 0;

	ARRAY_FOR_EACH (part, nest->parts)
		seconds += is_same_in_source(*part, loop) * loop_seconds(&(*part)->tally);
	return seconds;
}

static struct advice judge_under(const struct profile *profile, const struct loop *outer,
				 const struct source_loop *loop, struct advice own)
{
	if (!outer || outer->innermost || !loop_has_traces(outer))
		return own;
	struct source_loop nest = nest_of(profile, outer);
	const struct loop *worst = most_mispredicted(&nest);

	if (worst && nest.parts.count > 1) {
		const struct loop *culprit = loop_of_branch(&nest, worst);
		bool is_exit = culprit != worst || worst->evidence.facts[FACT_WORST_IS_EXIT] > 0.5;
		struct advice advice = judge_as_one(profile, &nest, is_exit && !is_same_in_source(culprit, outer));

		if (!time_is_worth_advice(profile, seconds_of_its_copies(&nest, culprit)))
			culprit = outer;
		if (is_same_in_source(culprit, loop->hottest))
			own = more_gainful(own, advice);
		else if (advice.kind &&
			 advice_gain(&own) - advice_gain(&advice) < LEAST_LOSS * loop_seconds(&loop->tally))
			own = (struct advice){0};
	}
	tally_deinit(&nest.tally);
	free(nest.parts.items);
	return own;
}

struct advice judge_in_its_nest(const struct profile *profile, const struct source_loop *loop, struct advice own)
{
	struct loop around = *loop->hottest;

	around.offset = around.outer;
	own = judge_under(profile, loop->hottest, loop, own);
	if (around.offset && is_short(profile, loop->hottest))
		own = judge_under(profile, profile_find_loop(profile, &around), loop, own);
	return more_gainful(own, judge_paths(profile, loop));
}
