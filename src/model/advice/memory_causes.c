/* Why a loop waits for its data. */
#include "model/advice/iteration.h"
#include "model/advice/rule.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

/* The most cycles that a line can cost if another core wants it back. */
#define CONTENDED_LATENCY 500

struct size_text {
	char text[32];
};

/* Traces see only some of the addresses that a loop uses. */
static struct size_text size_of(double bytes)
{
	struct size_text size;

	snprintf(size.text, sizeof(size.text),
		 bytes < 1e6   ? "at least ~%.0f kB"
		 : bytes < 1e7 ? "at least ~%.1f MB"
			       : "at least ~%.0f MB",
		 bytes < 1e6 ? bytes / 1e3 : bytes / 1e6);
	return size;
}

/* No remedy saves more than its misses can cost, or takes the loop below what the repaired one needs. */
static double saving(const struct iteration *it, double lines, double repaired_transfer)
{
	double latency = it->facts[FACT_FOOTPRINT] <= it->facts[FACT_L2_BYTES] ? L2_LATENCY : 2 * MEMORY_LATENCY;

	return fmin(lines * latency, it->cycles - it->branches - fmax(it->core, repaired_transfer));
}

/* Swapping the loops of a transpose only gives the stride to the array that has none now. */
static const char *remedy_for_columns(const double *facts)
{
	double seen = facts[FACT_ONWARD_BYTES] + facts[FACT_REWOUND_BYTES];
	double at_risk = facts[FACT_UNIT_BYTES] * (seen > 0 ? facts[FACT_ONWARD_BYTES] / seen : 1);

	if (2 * at_risk <= facts[FACT_STRIDED_USED_BYTES])
		return "swap the loops, so that the inner one goes along the data";
	return seen > 0 ? "work in square blocks, since swapping the loops would move the stride to another array"
			: "swap the loops, or work in square blocks if that would move the stride to another array";
}

static struct suspect blame_stride(const struct iteration *it)
{
	const double *facts = it->facts;
	double lines = facts[FACT_STRIDED_LINES], wasted = lines * LINE_BYTES - facts[FACT_STRIDED_USED_BYTES];
	double bytes = it->lines * LINE_BYTES, packed = facts[FACT_FOOTPRINT] * (1 - wasted / bytes);
	int64_t stride = it->loop->evidence.stride;
	/* Structures are seldom so large, nor rows so short. */
	bool is_a_row = llabs(stride) >= 8 * LINE_BYTES;
	struct advice advice = advise("memory", "strided_access",
				      is_a_row ? remedy_for_columns(facts)
					       : "split the structure into an array for each member, or swap the loops",
				      "a stride of %" PRId64 " bytes uses ~%.0f%% of each cache line that it fetches",
				      stride, 100 * (1 - wasted / (lines * LINE_BYTES)));

	struct iteration swapped = *it;

	/* A chain along the old inner loop is no longer carried by the new one. */
	if (is_a_row)
		swapped.core = fmin(it->core, fmax(facts[FACT_ISSUE_CYCLES], facts[FACT_DIVIDER_CYCLES]));
	return suspect_saving(it, advice,
			      saving(&swapped, lines,
				     transfer_cycles(it, bytes - wasted, is_a_row ? facts[FACT_FOOTPRINT] : packed)));
}

static struct suspect blame_scatter(const struct iteration *it)
{
	const double *facts = it->facts;
	bool chases = 2 * facts[FACT_POINTER_CHAIN_CYCLES] > it->core;

	if (facts[FACT_FOOTPRINT] < BEYOND * facts[FACT_L2_BYTES])
		return (struct suspect){0};
	struct advice advice = advise("memory", "random_access",
				      chases ? "compact the nodes, or sort them into the order in which it visits them"
					     : "sort the indices, compact the data, or prefetch it",
				      "it %s, with no stride, over %s, with ~%.*f cache misses an iteration",
				      chases ? "follows pointers" : "jumps about", size_of(facts[FACT_FOOTPRINT]).text,
				      1 + (facts[FACT_RANDOM_LINES] < 0.1), facts[FACT_RANDOM_LINES]);
	return suspect_saving(it, advice,
			      saving(it, facts[FACT_RANDOM_LINES],
				     transfer_cycles(it, facts[FACT_USED_BYTES], facts[FACT_FOOTPRINT])));
}

/* Cores share the last level. Other loops may push out even what is far smaller, and then it is as slow as memory. */
static bool comes_from_memory(const struct iteration *it)
{
	const double *facts = it->facts;

	return facts[FACT_FOOTPRINT] > facts[FACT_LAST_LEVEL_BYTES] / BEYOND ||
	       (facts[FACT_FOOTPRINT] > BEYOND * facts[FACT_L2_BYTES] &&
		facts[FACT_THREAD_FOOTPRINT] > BEYOND * facts[FACT_LAST_LEVEL_BYTES] && value_known(it->measured) &&
		it->cycles > transfer_cycles(it, it->lines * LINE_BYTES, INFINITY));
}

/* Whether the data is used again, no trace can see. The gain is that of finding it in L2 in two passes of three. */
static struct suspect blame_bandwidth(const struct iteration *it)
{
	const double *facts = it->facts;
	double bytes = it->lines * LINE_BYTES;
	AUTO_FREE char *rate =
		it->clock_hz ? string_format(", at ~%.1f GB/s a thread", bytes / it->cycles * it->clock_hz / 1e9)
			     : string_copy("");

	if (!comes_from_memory(it) || 2 * facts[FACT_FRESH_LINES] < it->lines ||
	    4 * facts[FACT_USED_BYTES] < 3 * bytes || 2 * transfer_cycles(it, bytes, INFINITY) < it->core)
		return (struct suspect){0};
	struct suspect suspect = suspect_saving(
		it,
		advise("memory", "bandwidth", "work in blocks that fit the cache, or fuse its passes over the data",
		       "it streams whole lines of %s from memory with unit stride%s",
		       size_of(facts[FACT_FOOTPRINT]).text, rate),
		saving(it, it->lines, transfer_cycles(it, bytes, 0)));
	suspect.advice.gain = value_scale(suspect.advice.gain, 2 / 3.0);
	suspect.advice.gain.error = fmax(suspect.advice.gain.error, suspect.advice.gain.number / 2);
	return suspect;
}

/* A line that L1 has only just lost is still in L2. */
static struct suspect blame_conflicts(const struct iteration *it)
{
	double lines = it->facts[FACT_CONFLICT_LINES];
	double repaired = transfer_cycles(it, (it->lines - lines) * LINE_BYTES, it->facts[FACT_FOOTPRINT]);
	struct advice advice = advise(
		"memory", "cache_conflicts",
		"pad its rows or arrays by a few cache lines, so that they do not lie a multiple of 4096 bytes apart",
		"its data competes for the same sets of L1, so ~%.0f%% of the lines that it fetches were only just "
		"evicted",
		100 * lines / it->lines);

	return suspect_saving(it, advice, fmin(lines * L2_LATENCY, saving(it, lines, repaired)));
}

struct suspect judge_memory(const struct iteration *it)
{
	double strided = it->facts[FACT_STRIDED_LINES], random = it->facts[FACT_RANDOM_LINES];

	if (!(it->lines > 0))
		return (struct suspect){0};
	if (SCATTERED_COST * (strided + random) < it->facts[FACT_STREAMED_LINES] / 2)
		return it->facts[FACT_CONFLICT_LINES] > LEAST_LOSS * it->lines ? blame_conflicts(it)
									       : blame_bandwidth(it);
	return strided > random ? blame_stride(it) : blame_scatter(it);
}

/* Threads may write one line at different times, so only the loop's speed can show that they fight over it. */
struct suspect judge_sharing(const struct iteration *it)
{
	double falsely = it->facts[FACT_FALSELY_SHARED_STORES], truly = it->facts[FACT_TRULY_SHARED_STORES];
	double streaming = transfer_cycles(it, it->lines * LINE_BYTES, it->facts[FACT_FOOTPRINT]);
	const char *variable = it->loop->evidence.variable;
	AUTO_FREE char *line = variable ? string_format("a cache line of %s", variable) : string_copy("one cache line");
	/* Stores that miss in one thread's cache already lose little more to another thread. */
	bool is_in_cache = it->facts[FACT_STRIDED_LINES] + it->facts[FACT_RANDOM_LINES] < 2 * (falsely + truly) ||
			   it->facts[FACT_FOOTPRINT] < it->facts[FACT_L2_BYTES];

	if (!(falsely + truly > 0) || !is_in_cache)
		return (struct suspect){0};
	struct advice advice =
		falsely > truly
			? advise("memory", "false_sharing",
				 "pad each thread's data to a line of its own, or keep a local copy",
				 "threads write different bytes of %s", line)
			: advise("memory", "true_sharing", "keep a copy for each thread, and combine them afterwards",
				 "threads write the same bytes of %s", line);
	if (!value_known(it->measured) && !(it->facts[FACT_CONTESTED_STORES] > 0))
		return (struct suspect){advice, fmin(1, falsely + truly) * it->cycles};
	double lost =
		fmin((falsely + truly) * CONTENDED_LATENCY, it->cycles - it->branches - fmax(it->core, streaming));
	/* A thread that runs alone loses nothing, however slow it was when it was timed. Its own copy needs no atomics.
	 */
	double saved = fmin(lost, it->company * it->cycles) +
		       (falsely > truly ? 0
					: it->core * it->facts[FACT_ORDERING_CYCLES] /
						  fmax(it->core, it->facts[FACT_ISSUE_CYCLES]));
	return (struct suspect){suspect_saving(it, advice, saved).advice, lost};
}
