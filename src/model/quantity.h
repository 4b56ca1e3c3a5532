/* What collectors measure. Times are in seconds and sizes in bytes. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define EXTRA_EVENT_LIMIT 8

enum quantity {
	Q_REAL_TIME,
	Q_THREAD_TIME, /* elapsed time summed over threads; a function gets its thread's by CPU time */
	Q_CPU_TIME,
	Q_USER_TIME,
	Q_SYSTEM_TIME,
	Q_WAIT_TIME,
	Q_BLOCKED_TIME,
	Q_STEAL_TIME,
	Q_THROTTLED_TIME,
	Q_THERMAL_THROTTLE_TIME,
	Q_POWER_THROTTLE_TIME,
	Q_POWER_LIMIT_EVENTS,
	Q_QUOTA_PERIODS,
	Q_THROTTLED_PERIODS,
	Q_PAUSE_TIME, /* for which pftop itself held threads */
	Q_LONGEST_PAUSE,
	Q_PAGE_FAULTS,
	Q_MAJOR_FAULTS,
	Q_CONTEXT_SWITCHES,
	Q_ACTIVE_THREADS,
	Q_AVAILABLE_CORES,
	Q_PEAK_MEMORY,
	Q_LOCKED_MEMORY,

	Q_COUNTED_CALLS, /* by libftrace; Q_CALLS is what replay or Callgrind saw */
	Q_WALL_TIME,	 /* by libftrace: exclusive for a function, inclusive for a region; summed over threads */
	Q_MPI_TIME,	 /* elapsed inside MPI calls; a function's is that of the calls that it made */
	Q_MPI_IDLE_TIME,
	Q_MPI_COUNT,
	Q_MPI_BYTES,

	/* OpenMP's. Elapsed times are summed over processes. */
	Q_OPENMP_TIME, /* elapsed, in processes that use it */
	Q_SERIAL_TIME,
	Q_PARALLEL_TIME,
	Q_TEAM_TIME, /* parallel time, multiplied by the team's size */
	Q_IMBALANCE_TIME,
	Q_UNEVEN_TIME,	 /* the elapsed time that even work would save */
	Q_DISPATCH_TIME, /* thread seconds in which the runtime hands out a loop's iterations */
	Q_SLOWDOWN_TIME, /* the elapsed time by which a region outlasts the work of all its threads together */
	Q_OPENMP_LOCK_TIME,

	Q_SAMPLES,
	Q_CALLEE_TIME, /* CPU time in other functions while this one was on the stack */
	Q_MATH_TIME,   /* the part of a loop's callee time that is in exp(), sin() and the like */
	Q_KERNEL_TIME, /* the system time that a function caused, which also stays in the row [kernel] */
	Q_SPIN_TIME,
	Q_VECTOR_TIME,
	Q_VECTOR_ARITH_TIME,
	Q_VECTOR_LOAD_TIME,
	Q_SCALAR_FLOAT_TIME,
	Q_DIVIDE_TIME,
	Q_VECTOR_BIT_TIME, /* vector time, with each second multiplied by its instruction's width in bits */

	Q_REPLAYED_TIME, /* the user time that timed stretches stand for */
	Q_CYCLES,
	Q_INSTRUCTIONS,
	Q_VECTOR_INSTRUCTIONS,
	Q_VECTOR_ELEMENTS,
	Q_VECTOR_LOAD_ELEMENTS,
	Q_FMA_ELEMENTS,
	Q_FLOPS,
	Q_LOAD_BYTES,
	Q_STORE_BYTES,
	Q_CALLS,

	/* Only of loops. Each pair is used only as a ratio, so it may be in any unit that adds up. */
	Q_LOOP_ITERATIONS,
	Q_LOOP_ENTRIES,
	Q_LINE_BYTES_USED,
	Q_LINE_BYTES_FETCHED,

	Q_L1I_MISS_TIME,
	Q_L1D_MISS_TIME,
	Q_L2_MISS_TIME,
	Q_BRANCH_MISS_TIME, /* never a part of the three above */
	Q_PORT_CONFLICT_TIME,
	Q_VECTOR_LOAD_MEMORY_ELEMENTS, /* the vector-loaded elements that missed every cache */
	Q_VECTOR_LOAD_MEMORY_BYTES,

	Q_L1I_MISS,
	Q_L1I_MISS_STALL, /* cycles */
	Q_L1D_ACCESS,
	Q_L1D_MISS,
	Q_L1D_WRITEBACK,
	Q_DTLB_ACCESS,
	Q_DTLB_MISS,
	Q_ITLB_ACCESS,
	Q_ITLB_MISS,
	Q_UNCACHEABLE_IFETCH,
	Q_STALL_TOTAL,	  /* cycles */
	Q_BUS_CONTENTION, /* cycles */

	Q_EXTRA_EVENT, /* the first of those that the user named, which are in run.events */
	QUANTITY_COUNT = Q_EXTRA_EVENT + EXTRA_EVENT_LIMIT
};

typedef unsigned __int128 quantity_set __attribute__((aligned(8)));
#define QUANTITY_BIT(quantity) ((quantity_set)1 << (quantity))

static inline int quantity_set_size(quantity_set set)
{
	return __builtin_popcountll((uint64_t)set) + __builtin_popcountll((uint64_t)(set >> 64));
}

/* The set must not be empty. */
static inline enum quantity quantity_set_first(quantity_set set)
{
	return (uint64_t)set ? __builtin_ctzll((uint64_t)set) : 64 + __builtin_ctzll((uint64_t)(set >> 64));
}

enum accumulation {
	ACCUMULATE_SUM,
	ACCUMULATE_PEAK,
	ACCUMULATE_ELAPSED, /* a sum over time, but a peak over runs side by side */
	ACCUMULATE_SCALED,  /* a sum that is measured over part of the user time and scaled up to all of it */
};

struct quantity_info {
	const char *key; /* in snapshots */
	enum accumulation accumulation;
	bool whole_run_only; /* never known for one thread or function */
	bool not_per_function;
	bool can_fill_time; /* a stall, which may take all the time of code that was not measured */
	bool follows_speed; /* a count that replay estimates as so many for each instruction, times a speed */
};

const struct quantity_info *quantity_info(enum quantity quantity);
/* The quantity with which an amount's covariance is, or QUANTITY_COUNT. Partners form trees. */
enum quantity quantity_partner(enum quantity quantity);
