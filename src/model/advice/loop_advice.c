#include "model/advice/loop_advice.h"

#include "model/advice/iteration.h"
#include "model/advice/nests.h"
#include "model/advice/remedies.h"
#include "model/advice/rule.h"
#include "model/advice/sample_rules.h"
#include "model/python.h"

#include <math.h>
#include <string.h>

/* Traces tell what kind of loop it is, so the samples need only tell its time. */
#define LEAST_SAMPLES_WITH_TRACES 15
#define LEAST_TRACED_SHARE 0.2 /* of the time of its hottest part */
/* A vector routine of four doubles takes about one and a half times as long as a scalar one. */
#define LEFT_BY_VECTOR_MATHS 0.375

/* Lines that threads fight over also look like misses. */
static struct advice judge_traces(const struct profile *profile, const struct loop *loop)
{
	const struct iteration iteration = iteration_of(profile, loop);
	double least = LEAST_LOSS * iteration.cycles;
	struct suspect best = judge_core(&iteration), memory = judge_sharing(&iteration);

	/* Other causes would take the time that it loses for a slowness of their own. */
	if (memory.cycles >= least && iteration.facts[FACT_CONTESTED_STORES] > 0)
		return memory.advice;
	if (memory.cycles < least)
		memory = judge_memory(&iteration);
	if (memory.advice.kind && (!best.advice.kind || memory.cycles > best.cycles))
		best = memory;
	return best.cycles >= least ? best.advice : (struct advice){0};
}

static struct advice judge_maths(const struct profile *profile, const struct source_loop *loop)
{
	const struct loop *hottest = loop->hottest;
	const struct tally *row = &loop->tally;
	struct value maths = profile_value(profile, row, Q_MATH_TIME);
	struct value share = value_percent(maths, (struct value){loop_seconds(row)}, "no time");
	bool calls_vector_routines = loop_has_traces(hottest)
					     ? !hottest->evidence.callee
					     : tally_sum(row, Q_VECTOR_TIME) > tally_sum(row, Q_SCALAR_FLOAT_TIME);

	if (!clearly_reaches(share, 100 * LEAST_LOSS) || calls_vector_routines)
		return (struct advice){0};
	const char *callee = hottest->evidence.callee;
	bool is_named = callee && !strchr(callee, '+');
	struct advice advice = advise("scalar_float", "math_calls",
				      "call them less often, or use a vector maths library such as libmvec or SLEEF",
				      "calls to %s%s take %s%% of its time", is_named ? "maths functions such as " : "",
				      is_named ? callee : "maths functions", figure_rounded(share).text);
	suggest_vector_maths_flags(&advice, &hottest->flags);
	if (hottest->innermost) {
		advice.gain = value_scale(maths, 1 - LEFT_BY_VECTOR_MATHS);
		advice.gain.error = hypot(advice.gain.error, LEFT_BY_VECTOR_MATHS * maths.number);
		advice.gain.source = SOURCE_ESTIMATED;
	}
	return advice;
}

static double seconds_with_traces(const struct source_loop *loop)
{
	double seconds = 0;

	ARRAY_FOR_EACH (part, loop->parts)
		seconds += loop_has_traces(*part) * tally_sum(&(*part)->tally, Q_CPU_TIME);
	return seconds;
}

/* A remainder's few iterations say nothing of the vector loop, but one of many equal copies speaks for all. */
bool loop_is_explained(const struct source_loop *loop)
{
	return seconds_with_traces(loop) > LEAST_TRACED_SHARE * tally_sum(&loop->hottest->tally, Q_CPU_TIME);
}

/* The parts of a loop that have one cause, or that are all healthy. */
struct like_parts {
	struct advice advice; /* the hottest's, with the gain of all */
	double seconds;
};

/*
 * The cause with most of the time speaks for the loop, since an unrolled body may be many small parts. A remedy in the
 * source reaches every copy that the compiler made, also those that no trace has met.
 */
static struct advice judge_parts(const struct profile *profile, const struct source_loop *loop)
{
	struct map by_cause = {0};
	const struct like_parts *most = NULL;

	ARRAY_FOR_EACH (part, loop->parts) {
		if (!loop_has_traces(*part))
			continue;
		struct advice own = judge_traces(profile, *part);
		const char *cause = own.cause ?: "";
		struct like_parts *like = map_obtain(&by_cause, cause, strlen(cause) + 1, sizeof(*like));

		if (!like->advice.kind)
			like->advice = own;
		else if (value_known(own.gain))
			like->advice.gain = value_sum(like->advice.gain, own.gain);
		like->seconds += tally_sum(&(*part)->tally, Q_CPU_TIME);
		most = most && most->seconds >= like->seconds ? most : like;
	}
	struct advice advice = most ? most->advice : (struct advice){0};
	map_clear(&by_cause);
	advice.gain = value_scale(advice.gain, tally_sum(&loop->tally, Q_CPU_TIME) / seconds_with_traces(loop));
	return advice;
}

static struct advice judge_own_code(const struct profile *profile, const struct source_loop *loop)
{
	const struct metric_input in = {.profile = profile, .row = &loop->tally};
	const struct loop *hottest = loop->hottest;
	double samples = tally_sum(in.row, Q_SAMPLES), seconds = tally_sum(in.row, Q_CPU_TIME);
	/* What its own instructions suffer from says little of a loop that mostly calls. */
	bool is_own = seconds >= LEAST_LOSS * loop_seconds(in.row);

	if (!is_own && build_optimisation(&hottest->flags) == OPTIMISATION_NONE)
		return advise_optimising(&hottest->flags);
	if (!is_own || 2 * tally_sum(in.row, Q_SPIN_TIME) > seconds)
		return (struct advice){0};
	if (!loop_is_explained(loop))
		return judge_spinning(in).kind ? (struct advice){0}
					       : judge_samples(in, hottest->module, &hottest->flags);
	if (samples < LEAST_SAMPLES_WITH_TRACES)
		return (struct advice){0};
	return judge_in_its_nest(profile, loop, judge_parts(profile, loop));
}

bool loop_is_worth_advice(const struct profile *profile, const struct source_loop *loop)
{
	return time_is_worth_advice(profile, loop_seconds(&loop->tally));
}

struct advice advice_for_loop(const struct profile *profile, const struct source_loop *loop)
{
	const struct loop *hottest = loop->hottest;

	if (!loop_is_worth_advice(profile, loop) || module_is_cpython(hottest->module))
		return (struct advice){0};
	struct advice advice = more_gainful(judge_own_code(profile, loop), judge_maths(profile, loop));
	if (is_installed_library(hottest->file->path))
		advice = advice_for_callers(advice);
	if (!advice.kind)
		return advice;
	advice.loop = hottest;
	advice.function = profile_find_function(profile, hottest->function, hottest->module);
	advice.line = hottest->line;
	return advice;
}
