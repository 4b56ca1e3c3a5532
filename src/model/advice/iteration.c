#include "model/advice/iteration.h"

#include "model/metrics/metric.h"

#include <math.h>

/* What one core of a server usually sustains, in bytes a cycle. */
#define L2_RATE 24
#define LAST_LEVEL_RATE 16
#define MEMORY_RATE 6
/* What a store to a line that another core keeps writing usually costs, for a loop whose speed is not known. */
#define CONTENTION_CYCLES 30
/* Relative: how far the model of a repaired loop may be off. */
#define REPAIR_ERROR 0.5
#define MOST_SAVED_WITHOUT_A_SPEED 0.8

bool loop_has_traces(const struct loop *loop)
{
	return loop->evidence.weight > 0 && loop->evidence.facts[FACT_INSTRUCTIONS] > 0 &&
	       loop->evidence.facts[FACT_ISSUE_CYCLES] > 0;
}

double loop_iterations(const struct loop *loop)
{
	return loop_has_traces(loop) ? tally_sum(&loop->tally, Q_INSTRUCTIONS) / loop->evidence.facts[FACT_INSTRUCTIONS]
				     : 0;
}

double transfer_cycles(const struct iteration *iteration, double bytes, double footprint)
{
	return bytes / (footprint <= iteration->facts[FACT_L2_BYTES]	       ? L2_RATE
			: footprint <= iteration->facts[FACT_LAST_LEVEL_BYTES] ? LAST_LEVEL_RATE
									       : MEMORY_RATE);
}

static double known_or(struct value value, double otherwise)
{
	return value_known(value) ? value.number : otherwise;
}

static bool is_vague(struct value value)
{
	return !value_known(value) || 2 * value.error > value.number;
}

/* Threads are taken to get their turns on a CPU independently. */
static double chance_of_company(const struct profile *profile, const struct loop *loop)
{
	const struct function *function = profile_find_function(profile, loop->function, loop->module);
	double runnable = tally_runnable_time(&profile->total), threads = 0;
	double running = runnable > 0 ? tally_sum(&profile->total, Q_CPU_TIME) / runnable : 1;

	MAP_FOR_EACH (const struct thread, thread, &profile->threads)
		MAP_FOR_EACH (const struct cell, cell, &thread->cells)
			threads += cell->function == function;
	return 1 - pow(1 - running, fmax(1, threads - 1));
}

struct iteration iteration_of(const struct profile *profile, const struct loop *loop)
{
	const struct tally *row = &loop->tally;
	const double *facts = loop->evidence.facts;
	double shared = facts[FACT_FALSELY_SHARED_STORES] + facts[FACT_TRULY_SHARED_STORES];
	struct iteration it = {
		.loop = loop,
		.facts = facts,
		.seconds = profile_value(profile, row, Q_USER_TIME),
		.measured = value_scale(metric_value(METRIC_CPI, profile, row), facts[FACT_INSTRUCTIONS]),
		.core = fmax(fmax(facts[FACT_ISSUE_CYCLES], facts[FACT_DIVIDER_CYCLES]), facts[FACT_CHAIN_CYCLES]),
		.branches = facts[FACT_MISPREDICTION_CYCLES],
		.lines = facts[FACT_STREAMED_LINES] + facts[FACT_STRIDED_LINES] + facts[FACT_RANDOM_LINES],
		.trips = known_or(metric_value(METRIC_TRIP_COUNT, profile, row), INFINITY),
		.own_share = tally_sum(row, Q_CPU_TIME) / loop_seconds(row),
		.company = shared > 0 ? chance_of_company(profile, loop) : 1,
		.widest_bits = profile->run.vector_bits,
	};
	double streaming = transfer_cycles(&it, it.lines * LINE_BYTES, facts[FACT_FOOTPRINT]);
	struct value mispredicting = profile_value(profile, row, Q_BRANCH_MISS_TIME);
	/* A probe catches the other writer in the act only now and then. */
	double contested = facts[FACT_CONTESTED_STORES] > 0 ? shared : 0;
	/* A probe can keep the other writer from running, and then times a loop that has the line to itself. */
	bool is_disturbed =
		contested > 0 && (is_vague(it.measured) || it.measured.number < 2 * facts[FACT_ORDERING_CYCLES]);
	/* An atomic update waits for its line, and so takes at least twice as long. */
	double contention = contested > 0 ? fmax(CONTENTION_CYCLES * contested, facts[FACT_ORDERING_CYCLES]) : 0;

	if (value_known(it.measured) && !is_disturbed && it.measured.number > 0 && it.seconds.number > 0) {
		it.cycles = it.measured.number;
		it.clock_hz = known_or(profile_value(profile, row, Q_CYCLES), 0) / it.seconds.number;
		/* That time leaves room for misses by the whole thread's footprint, and the loop's may be far smaller.
		 */
		if (value_known(mispredicting))
			it.branches = fmax(it.cycles * mispredicting.number / it.seconds.number,
					   fmin(it.branches, it.cycles - streaming));
	} else {
		bool is_beyond_l2 = facts[FACT_FOOTPRINT] >= BEYOND * facts[FACT_L2_BYTES];
		double lines = it.lines + is_beyond_l2 * (SCATTERED_COST - 1) * facts[FACT_RANDOM_LINES];
		double fetching = transfer_cycles(&it, lines * LINE_BYTES, facts[FACT_FOOTPRINT]);

		it.measured = value_missing("its speed was not measured");
		it.cycles = fmax(it.core, fetching) + it.branches + facts[FACT_SUBNORMAL_CYCLES] + contention;
	}
	it.core = fmin(it.core, it.cycles);
	it.branches = fmin(it.branches, it.cycles - it.core);
	it.unexplained = it.cycles - it.core - it.branches;
	return it;
}

/* Without a measured speed, both sides of the ratio are the model's. */
struct suspect suspect_saving(const struct iteration *iteration, struct advice advice, double cycles)
{
	struct value measured = iteration->measured;
	double saved = fmin(cycles / iteration->cycles, is_vague(measured) ? MOST_SAVED_WITHOUT_A_SPEED : 1);
	double error = value_known(measured) ? (1 - saved) * hypot(measured.error / measured.number, REPAIR_ERROR)
					     : hypot(1 - saved, saved) * REPAIR_ERROR;

	advice.gain = value_scale(iteration->seconds, saved);
	advice.gain.source = SOURCE_ESTIMATED;
	advice.gain.error = fmin(advice.gain.number, hypot(advice.gain.error, iteration->seconds.number * error));
	return (struct suspect){advice, cycles};
}
