#include "model/quantity.h"

static const struct quantity_info quantities[QUANTITY_COUNT] = {
	[Q_REAL_TIME] = {.key = "real_time", ACCUMULATE_ELAPSED, .whole_run_only = true},
	[Q_THREAD_TIME] = {.key = "thread_time"},
	[Q_CPU_TIME] = {.key = "cpu_time"},
	[Q_USER_TIME] = {.key = "user_time"},
	[Q_SYSTEM_TIME] = {.key = "system_time"},
	[Q_WAIT_TIME] = {.key = "wait_time"},
	[Q_BLOCKED_TIME] = {.key = "blocked_time", .not_per_function = true},
	[Q_STEAL_TIME] = {.key = "steal_time"},
	[Q_THROTTLED_TIME] = {.key = "throttled_time"},
	[Q_THERMAL_THROTTLE_TIME] = {.key = "thermal_throttle_time"},
	[Q_POWER_THROTTLE_TIME] = {.key = "power_throttle_time"},
	[Q_POWER_LIMIT_EVENTS] = {.key = "power_limit_events", .whole_run_only = true},
	[Q_QUOTA_PERIODS] = {.key = "quota_periods", .whole_run_only = true},
	[Q_THROTTLED_PERIODS] = {.key = "throttled_periods", .whole_run_only = true},
	[Q_PAUSE_TIME] = {.key = "pause_time", .not_per_function = true},
	[Q_LONGEST_PAUSE] = {.key = "longest_pause", ACCUMULATE_PEAK, .not_per_function = true},
	[Q_PAGE_FAULTS] = {.key = "page_faults", .not_per_function = true},
	[Q_MAJOR_FAULTS] = {.key = "major_faults", .not_per_function = true},
	[Q_CONTEXT_SWITCHES] = {.key = "context_switches", .not_per_function = true},
	[Q_ACTIVE_THREADS] = {.key = "active_threads", ACCUMULATE_PEAK, .whole_run_only = true},
	[Q_AVAILABLE_CORES] = {.key = "available_cores", ACCUMULATE_PEAK, .whole_run_only = true},
	[Q_PEAK_MEMORY] = {.key = "peak_memory", ACCUMULATE_PEAK, .whole_run_only = true},
	[Q_LOCKED_MEMORY] = {.key = "locked_memory", ACCUMULATE_PEAK, .whole_run_only = true},
	[Q_COUNTED_CALLS] = {.key = "counted_calls"},
	[Q_WALL_TIME] = {.key = "wall_time"},
	[Q_MPI_TIME] = {.key = "mpi_time"},
	[Q_MPI_IDLE_TIME] = {.key = "mpi_idle_time"},
	[Q_MPI_COUNT] = {.key = "mpi_count"},
	[Q_MPI_BYTES] = {.key = "mpi_bytes"},
	[Q_OPENMP_TIME] = {.key = "openmp_time"},
	[Q_SERIAL_TIME] = {.key = "serial_time"},
	[Q_PARALLEL_TIME] = {.key = "parallel_time"},
	[Q_TEAM_TIME] = {.key = "team_time"},
	[Q_IMBALANCE_TIME] = {.key = "imbalance_time"},
	[Q_UNEVEN_TIME] = {.key = "uneven_time"},
	[Q_DISPATCH_TIME] = {.key = "dispatch_time"},
	[Q_SLOWDOWN_TIME] = {.key = "slowdown_time"},
	[Q_OPENMP_LOCK_TIME] = {.key = "openmp_lock_time"},
	[Q_SAMPLES] = {.key = "samples"},
	[Q_CALLEE_TIME] = {.key = "callee_time"},
	[Q_MATH_TIME] = {.key = "math_time"},
	[Q_KERNEL_TIME] = {.key = "kernel_time"},
	[Q_SPIN_TIME] = {.key = "spin_time", ACCUMULATE_SCALED},
	[Q_VECTOR_TIME] = {.key = "vector_time", ACCUMULATE_SCALED},
	[Q_VECTOR_ARITH_TIME] = {.key = "vector_arith_time", ACCUMULATE_SCALED},
	[Q_VECTOR_LOAD_TIME] = {.key = "vector_load_time", ACCUMULATE_SCALED},
	[Q_SCALAR_FLOAT_TIME] = {.key = "scalar_float_time", ACCUMULATE_SCALED},
	[Q_DIVIDE_TIME] = {.key = "divide_time", ACCUMULATE_SCALED},
	[Q_VECTOR_BIT_TIME] = {.key = "vector_bit_time", ACCUMULATE_SCALED},
	[Q_REPLAYED_TIME] = {.key = "replayed_time"},
	[Q_CYCLES] = {.key = "cycles", ACCUMULATE_SCALED},
	[Q_INSTRUCTIONS] = {.key = "instructions", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_VECTOR_INSTRUCTIONS] = {.key = "vector_instructions", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_VECTOR_ELEMENTS] = {.key = "vector_elements", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_VECTOR_LOAD_ELEMENTS] = {.key = "vector_load_elements", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_FMA_ELEMENTS] = {.key = "fma_elements", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_FLOPS] = {.key = "flop_count", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_LOAD_BYTES] = {.key = "load_bytes", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_STORE_BYTES] = {.key = "store_bytes", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_CALLS] = {.key = "calls", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_LOOP_ITERATIONS] = {.key = "loop_iterations"},
	[Q_LOOP_ENTRIES] = {.key = "loop_entries"},
	[Q_LINE_BYTES_USED] = {.key = "line_bytes_used"},
	[Q_LINE_BYTES_FETCHED] = {.key = "line_bytes_fetched"},
	[Q_L1I_MISS_TIME] = {.key = "l1i_miss_time", ACCUMULATE_SCALED},
	[Q_L1D_MISS_TIME] = {.key = "l1d_miss_time", ACCUMULATE_SCALED, .can_fill_time = true},
	[Q_L2_MISS_TIME] = {.key = "l2_miss_time", ACCUMULATE_SCALED, .can_fill_time = true},
	[Q_BRANCH_MISS_TIME] = {.key = "branch_miss_time", ACCUMULATE_SCALED},
	[Q_PORT_CONFLICT_TIME] = {.key = "port_conflict_time", ACCUMULATE_SCALED},
	[Q_VECTOR_LOAD_MEMORY_ELEMENTS] = {.key = "vector_load_memory_elements",
					   ACCUMULATE_SCALED,
					   .follows_speed = true},
	[Q_VECTOR_LOAD_MEMORY_BYTES] = {.key = "vector_load_memory_bytes", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_L1I_MISS] = {.key = "l1i_miss", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_L1I_MISS_STALL] = {.key = "l1i_miss_stall", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_L1D_ACCESS] = {.key = "l1d_access", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_L1D_MISS] = {.key = "l1d_miss", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_L1D_WRITEBACK] = {.key = "l1d_writeback", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_DTLB_ACCESS] = {.key = "dtlb_access", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_DTLB_MISS] = {.key = "dtlb_miss", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_ITLB_ACCESS] = {.key = "itlb_access", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_ITLB_MISS] = {.key = "itlb_miss", ACCUMULATE_SCALED, .follows_speed = true},
	[Q_UNCACHEABLE_IFETCH] = {.key = "uncacheable_ifetch", ACCUMULATE_SCALED},
	[Q_STALL_TOTAL] = {.key = "stall_total", ACCUMULATE_SCALED},
	[Q_BUS_CONTENTION] = {.key = "bus_contention", ACCUMULATE_SCALED},
	[Q_EXTRA_EVENT + 0] = {.key = "event_1", ACCUMULATE_SCALED},
	[Q_EXTRA_EVENT + 1] = {.key = "event_2", ACCUMULATE_SCALED},
	[Q_EXTRA_EVENT + 2] = {.key = "event_3", ACCUMULATE_SCALED},
	[Q_EXTRA_EVENT + 3] = {.key = "event_4", ACCUMULATE_SCALED},
	[Q_EXTRA_EVENT + 4] = {.key = "event_5", ACCUMULATE_SCALED},
	[Q_EXTRA_EVENT + 5] = {.key = "event_6", ACCUMULATE_SCALED},
	[Q_EXTRA_EVENT + 6] = {.key = "event_7", ACCUMULATE_SCALED},
	[Q_EXTRA_EVENT + 7] = {.key = "event_8", ACCUMULATE_SCALED},
};

const struct quantity_info *quantity_info(enum quantity quantity)
{
	return &quantities[quantity];
}

enum quantity quantity_partner(enum quantity quantity)
{
	switch (quantity) {
	case Q_INSTRUCTIONS:
		return Q_CYCLES;
	case Q_VECTOR_INSTRUCTIONS:
	case Q_FLOPS:
	case Q_L1I_MISS:
	case Q_ITLB_MISS:
		return Q_INSTRUCTIONS;
	case Q_VECTOR_ELEMENTS:
		return Q_VECTOR_INSTRUCTIONS;
	case Q_FMA_ELEMENTS:
	case Q_VECTOR_LOAD_ELEMENTS:
		return Q_VECTOR_ELEMENTS;
	case Q_LOAD_BYTES:
	case Q_STORE_BYTES:
	case Q_VECTOR_LOAD_MEMORY_BYTES:
		return Q_FLOPS;
	case Q_VECTOR_LOAD_MEMORY_ELEMENTS:
		return Q_VECTOR_LOAD_ELEMENTS;
	case Q_L1D_MISS:
	case Q_L1D_WRITEBACK:
	case Q_DTLB_MISS:
		return Q_L1D_ACCESS;
	default:
		return QUANTITY_COUNT;
	}
}
