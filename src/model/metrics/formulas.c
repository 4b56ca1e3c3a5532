/* The metrics that are more than one quantity, and the table that alone calls them. */
#include "model/metrics/metric.h"

#include "model/metrics/count_ratio.h"
#include "model/metrics/stalls.h"
#include "model/parallel.h"

#include <math.h>

#define BYTES_PER_FLOP_CAP 100
#define MEGABYTE (1024.0 * 1024.0)

static const char no_user_time[] = "no user time";
static const char no_elapsed_time[] = "no time has passed";
static const char no_instructions[] = "no instructions";
static const char no_accesses[] = "no memory accesses";

static struct value of(struct metric_input in, enum quantity quantity)
{
	return input_value(in, quantity);
}

/* A rank or a stretch of the timeline has an elapsed time of its own. */
static struct value real_time(struct metric_input in)
{
	return profile_value(in.profile, tally_find(in.row, Q_REAL_TIME) ? in.row : &in.profile->total, Q_REAL_TIME);
}

static struct value per_user_second(struct metric_input in, struct value count, double scale)
{
	return value_scale(value_ratio(count, of(in, Q_USER_TIME), no_user_time), scale);
}

static struct value per_real_second(struct metric_input in, struct value count, double scale)
{
	return value_scale(value_ratio(count, real_time(in), no_elapsed_time), scale);
}

static struct value count_percent(struct metric_input in, enum quantity part, enum quantity whole,
				  const char *reason_if_zero)
{
	return value_as_percent(count_ratio(in, part, whole, reason_if_zero));
}

static struct value vector_operations(struct metric_input in)
{
	return value_sum(of(in, Q_VECTOR_ELEMENTS), of(in, Q_FMA_ELEMENTS));
}

static struct value scalar_operations(struct metric_input in)
{
	struct value all = of(in, Q_INSTRUCTIONS), vector = of(in, Q_VECTOR_INSTRUCTIONS);
	struct value scalar = value_sum(all, value_scale(vector, -1));

	/* The vector instructions are among those counted, so their errors move together. */
	scalar.number = fmax(0, scalar.number);
	scalar.error = fabs(all.error - vector.error);
	return scalar;
}

static struct value operations(struct metric_input in)
{
	return value_sum(scalar_operations(in), vector_operations(in));
}

static struct value formula_mops(struct metric_input in)
{
	return per_user_second(in, operations(in), 1e-6);
}

static struct value formula_mops_real(struct metric_input in)
{
	return per_real_second(in, operations(in), 1e-6);
}

static struct value formula_mflops(struct metric_input in)
{
	return per_user_second(in, of(in, Q_FLOPS), 1e-6);
}

static struct value formula_mflops_real(struct metric_input in)
{
	return per_real_second(in, of(in, Q_FLOPS), 1e-6);
}

static struct value formula_avg_vector_length(struct metric_input in)
{
	return count_ratio(in, Q_VECTOR_ELEMENTS, Q_VECTOR_INSTRUCTIONS, "no vector instructions");
}

static struct value formula_vector_op_ratio(struct metric_input in)
{
	const struct ratio of_operations = {{{Q_VECTOR_ELEMENTS, .above = 1, .below = 1},
					     {Q_FMA_ELEMENTS, .above = 1, .below = 1},
					     {Q_INSTRUCTIONS, .below = 1},
					     {Q_VECTOR_INSTRUCTIONS, .below = -1}},
					    no_instructions,
					    .is_share = true};

	return value_as_percent(count_ratio_of_sums(in, of_operations));
}

static struct value formula_cache_miss_time(struct metric_input in)
{
	return value_sum(of(in, Q_L1D_MISS_TIME), of(in, Q_L1I_MISS_TIME));
}

static struct value formula_vector_load_llc_hit_ratio(struct metric_input in)
{
	struct value ratio =
		count_percent(in, Q_VECTOR_LOAD_MEMORY_ELEMENTS, Q_VECTOR_LOAD_ELEMENTS, "no vector loads");

	ratio.number = 100 - ratio.number;
	return ratio;
}

static struct value bytes_per_flop(struct metric_input in, struct ratio terms)
{
	static const char no_flops[] = "no floating-point operations";

	terms.reason_if_zero = no_flops;
	struct value ratio = count_ratio_of_sums(in, terms);
	if (ratio.reason == no_flops)
		return (struct value){.source = source_weaker(input_reading(in, terms.terms[0].quantity).value.source,
							      input_reading(in, Q_FLOPS).value.source)};
	ratio.number = fmin(ratio.number, BYTES_PER_FLOP_CAP);
	ratio.error = fmin(ratio.error, BYTES_PER_FLOP_CAP);
	return ratio;
}

static struct value bytes_named(struct metric_input in)
{
	return value_sum(of(in, Q_LOAD_BYTES), of(in, Q_STORE_BYTES));
}

static struct value formula_required_bf(struct metric_input in)
{
	return bytes_per_flop(
		in, (struct ratio){{{Q_LOAD_BYTES, .above = 1}, {Q_STORE_BYTES, .above = 1}, {Q_FLOPS, .below = 1}}});
}

static struct value formula_required_store_bf(struct metric_input in)
{
	return bytes_per_flop(in, (struct ratio){{{Q_STORE_BYTES, .above = 1}, {Q_FLOPS, .below = 1}}});
}

static struct value formula_required_load_bf(struct metric_input in)
{
	return bytes_per_flop(in, (struct ratio){{{Q_LOAD_BYTES, .above = 1}, {Q_FLOPS, .below = 1}}});
}

static struct value formula_actual_vector_load_bf(struct metric_input in)
{
	return bytes_per_flop(in, (struct ratio){{{Q_VECTOR_LOAD_MEMORY_BYTES, .above = 1}, {Q_FLOPS, .below = 1}}});
}

static struct value formula_avg_cores_used(struct metric_input in)
{
	return per_real_second(in, of(in, Q_USER_TIME), 1);
}

static struct value formula_peak_memory(struct metric_input in)
{
	return value_scale(of(in, Q_PEAK_MEMORY), 1 / MEGABYTE);
}

static struct value formula_locked_memory(struct metric_input in)
{
	return value_scale(of(in, Q_LOCKED_MEMORY), 1 / MEGABYTE);
}

static struct value formula_cpi(struct metric_input in)
{
	return count_ratio(in, Q_CYCLES, Q_INSTRUCTIONS, no_instructions);
}

static struct value formula_clock_ghz(struct metric_input in)
{
	return per_user_second(in, of(in, Q_CYCLES), 1e-9);
}

static struct value formula_throttled_period_ratio(struct metric_input in)
{
	return value_percent(of(in, Q_THROTTLED_PERIODS), of(in, Q_QUOTA_PERIODS), "no quota period has passed");
}

static struct value formula_gb_per_second(struct metric_input in)
{
	return value_scale(value_ratio(bytes_named(in), of(in, Q_CPU_TIME), "no CPU time"), 1e-9);
}

static struct value formula_inclusive_time(struct metric_input in)
{
	return value_sum(of(in, Q_CALLEE_TIME), of(in, Q_CPU_TIME));
}

static struct value absence_of_loop_evidence(struct metric_input in, const char *reason)
{
	if (in.row == &in.profile->total)
		return value_missing("known only for loops");
	return value_missing(tally_find(&in.profile->total, Q_REPLAYED_TIME) ? reason : "only replay can tell");
}

static struct value formula_trip_count(struct metric_input in)
{
	if (!tally_find(in.row, Q_LOOP_ENTRIES))
		return absence_of_loop_evidence(in, "too little evidence: replay has not seen it begin or end");
	return value_ratio(of(in, Q_LOOP_ITERATIONS), of(in, Q_LOOP_ENTRIES), "it was not seen to begin or end");
}

static struct value formula_line_use_percent(struct metric_input in)
{
	if (!tally_find(in.row, Q_LINE_BYTES_FETCHED))
		return absence_of_loop_evidence(in, "replay has not seen it fetch a line");
	return value_percent(of(in, Q_LINE_BYTES_USED), of(in, Q_LINE_BYTES_FETCHED), "it fetches no lines");
}

static struct value formula_calls(struct metric_input in)
{
	struct value calls = of(in, tally_find(in.row, Q_COUNTED_CALLS) ? Q_COUNTED_CALLS : Q_CALLS);

	/* A function that ran was called, if more rarely than replay can see. */
	if (value_known(calls) && calls.source == SOURCE_ESTIMATED && calls.number < 1)
		return value_missing("too little evidence: no replayed stretch held a call");
	return calls;
}

static struct value formula_icache_miss_rate(struct metric_input in)
{
	return count_percent(in, Q_L1I_MISS, Q_INSTRUCTIONS, no_instructions);
}

static struct value formula_dcache_miss_rate(struct metric_input in)
{
	return count_percent(in, Q_L1D_MISS, Q_L1D_ACCESS, no_accesses);
}

static struct value formula_fetch_delay(struct metric_input in)
{
	return count_ratio(in, Q_L1I_MISS_STALL, Q_L1I_MISS, "no instruction-cache misses");
}

static struct value formula_writeback_ratio(struct metric_input in)
{
	return count_percent(in, Q_L1D_WRITEBACK, Q_L1D_ACCESS, no_accesses);
}

static struct value formula_itlb_miss_rate(struct metric_input in)
{
	return count_percent(in, Q_ITLB_MISS, Q_INSTRUCTIONS, no_instructions);
}

static struct value formula_dtlb_miss_rate(struct metric_input in)
{
	return count_percent(in, Q_DTLB_MISS, Q_L1D_ACCESS, no_accesses);
}

static struct value formula_itlb_miss_per_access(struct metric_input in)
{
	return count_percent(in, Q_ITLB_MISS, Q_ITLB_ACCESS, "no TLB accesses");
}

static struct value formula_dtlb_miss_per_access(struct metric_input in)
{
	return count_percent(in, Q_DTLB_MISS, Q_DTLB_ACCESS, "no TLB accesses");
}

static struct value formula_icache_miss_impact(struct metric_input in)
{
	return stall_of(in, STALL_ICACHE_MISS).impact;
}

static struct value formula_dcache_miss_impact(struct metric_input in)
{
	return stall_of(in, STALL_DCACHE_MISS).impact;
}

static struct value formula_l2_miss_impact(struct metric_input in)
{
	return stall_of(in, STALL_L2_MISS).impact;
}

static struct value formula_branch_miss_impact(struct metric_input in)
{
	return stall_of(in, STALL_BRANCH_MISS).impact;
}

static struct value formula_itlb_miss_impact(struct metric_input in)
{
	return stall_of(in, STALL_ITLB_MISS).impact;
}

static struct value formula_dtlb_miss_impact(struct metric_input in)
{
	return stall_of(in, STALL_DTLB_MISS).impact;
}

static struct value formula_writeback_impact(struct metric_input in)
{
	return stall_of(in, STALL_WRITEBACK).impact;
}

static struct value formula_uncacheable_ifetch_impact(struct metric_input in)
{
	return stall_of(in, STALL_UNCACHEABLE_IFETCH).impact;
}

static struct value formula_bus_contention_impact(struct metric_input in)
{
	return stall_of(in, STALL_BUS_CONTENTION).impact;
}

static struct value formula_cpu_percent(struct metric_input in)
{
	return per_real_second(in, of(in, Q_CPU_TIME), 100);
}

static struct value formula_miss_percent(struct metric_input in)
{
	return value_percent(formula_cache_miss_time(in), of(in, Q_USER_TIME), no_user_time);
}

/*
 * A row's elapsed time is at least the sum of its parts. The two can disagree, because a wait is booked when it ends,
 * and a thread that was never read gives its functions CPU time but no elapsed time.
 */
static struct value percent_of_thread_time(struct metric_input in, struct value time)
{
	static const enum quantity parts[] = {Q_CPU_TIME, Q_WAIT_TIME, Q_THROTTLED_TIME, Q_STEAL_TIME};
	struct value elapsed = of(in, Q_THREAD_TIME);
	double sum = 0;

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		sum += fmax(0, tally_sum(in.row, parts[i]));
	if (in.row != &in.profile->total)
		elapsed.number = fmax(elapsed.number, sum);
	return value_percent(time, elapsed, no_elapsed_time);
}

/* Few machines report every kind, so this is the sum of those that this one does. */
static struct value formula_throttle_percent(struct metric_input in)
{
	static const enum quantity other_kinds[] = {Q_THERMAL_THROTTLE_TIME, Q_POWER_THROTTLE_TIME};
	struct value held = of(in, Q_THROTTLED_TIME);

	for (size_t i = 0; i < COUNT_OF(other_kinds); i++) {
		struct value kind = of(in, other_kinds[i]);

		if (value_known(kind))
			held = value_known(held) ? value_sum(held, kind) : kind;
	}
	return percent_of_thread_time(in, held);
}

static struct value formula_running_percent(struct metric_input in)
{
	return percent_of_thread_time(in, of(in, Q_CPU_TIME));
}

static struct value formula_wait_percent(struct metric_input in)
{
	return percent_of_thread_time(in, of(in, Q_WAIT_TIME));
}

static struct value formula_steal_percent(struct metric_input in)
{
	return percent_of_thread_time(in, of(in, Q_STEAL_TIME));
}

/* The thread time of the total or a rank leaves out sleeping threads, so blocked time is not a part of it. */
static struct value formula_blocked_percent(struct metric_input in)
{
	if (in.row == &in.profile->total || tally_find(in.row, Q_REAL_TIME))
		return value_missing("known only for one thread at a time");
	return percent_of_thread_time(in, of(in, Q_BLOCKED_TIME));
}

static struct value formula_serial_time(struct metric_input in)
{
	return parallel_elapsed(in.profile, in.row, of(in, Q_SERIAL_TIME));
}

static struct value formula_parallel_time(struct metric_input in)
{
	return parallel_elapsed(in.profile, in.row, of(in, Q_PARALLEL_TIME));
}

static struct value formula_imbalance_percent(struct metric_input in)
{
	return value_percent(of(in, Q_IMBALANCE_TIME), of(in, Q_TEAM_TIME), "no parallel time");
}

static struct value formula_team_size(struct metric_input in)
{
	struct value size = of(in, Q_TEAM_TIME);

	if (!value_known(size))
		return size;
	size.number = parallel_team_size(in.row);
	return size.number > 0 ? size : value_missing("no parallel time");
}

static struct value formula_spin_percent(struct metric_input in)
{
	return value_percent(of(in, Q_SPIN_TIME), of(in, Q_USER_TIME), no_user_time);
}

static struct value formula_replayed_percent(struct metric_input in)
{
	return value_percent(of(in, Q_REPLAYED_TIME), of(in, Q_USER_TIME), no_user_time);
}

/* clang-format off */
#define METRIC(id, ...) [id] = {__VA_ARGS__, .column.metric = (id)},
#define EVENT(slot) METRIC(METRIC_EXTRA_EVENT + (slot), .unit = UNIT_COUNT, .quantity = Q_EXTRA_EVENT + (slot), \
			   .column = {.width = 6, .modes = IN_ALL_MODES})

static const struct metric metrics[METRIC_COUNT + EXTRA_EVENT_LIMIT] = {
#include "model/metrics/metric_table.h"
	EVENT(0) EVENT(1) EVENT(2) EVENT(3) EVENT(4) EVENT(5) EVENT(6) EVENT(7)
};
/* clang-format on */

const struct metric *metric_info(enum metric_id id)
{
	return &metrics[id];
}
