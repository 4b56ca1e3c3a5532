/*
 * Every metric, as METRIC(id, the fields of its struct metric). JSON, CSV and PROGINF list them in this order; the
 * columns and the help come from the same rows. Whoever includes this file defines METRIC.
 */

/* clang-format off */

/* PROGINF's lines. */
METRIC(METRIC_REAL_TIME, .key = "real_time", .label = "Real Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES, .quantity = Q_REAL_TIME,
	.help = "Elapsed time observed")
METRIC(METRIC_USER_TIME, .key = "user_time", .label = "User Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES, .quantity = Q_USER_TIME,
	.help = "CPU time in user mode")
METRIC(METRIC_VECTOR_TIME, .key = "vector_time", .label = "Vector Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES, .quantity = Q_VECTOR_TIME,
	.help = "Time spent in vector instructions",
	.column = {.heading = "V.TIME", .width = 6, .decimals = 2,
		   .order = 60, .ranks = {{12, 0, 0}, {10, 0, 0}}})
METRIC(METRIC_INSTRUCTIONS, .key = "instructions", .label = "Inst. Count",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES, .quantity = Q_INSTRUCTIONS,
	.help = "Instructions executed in user mode",
	.column = {.heading = "INST", .width = 6,
		   .order = 90, .ranks = {{12, 0, 10}, {11, 0, 9}}})
METRIC(METRIC_VECTOR_INSTRUCTIONS, .key = "vector_instructions", .label = "V. Inst. Count",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES, .quantity = Q_VECTOR_INSTRUCTIONS,
	.help = "Packed SIMD instructions on more than one element")
METRIC(METRIC_VECTOR_ELEMENTS, .key = "vector_elements", .label = "V. Element Count",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES, .quantity = Q_VECTOR_ELEMENTS,
	.help = "Elements that vector instructions worked on")
METRIC(METRIC_VECTOR_LOAD_ELEMENTS, .key = "vector_load_elements", .label = "V. Load Element Count",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES, .quantity = Q_VECTOR_LOAD_ELEMENTS,
	.help = "Elements that vector instructions read from memory")
METRIC(METRIC_FLOP_COUNT, .key = "flop_count", .label = "FLOP Count",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES, .quantity = Q_FLOPS,
	.help = "Floating-point operations, scalar and vector; an FMA is two")
METRIC(METRIC_MOPS, .key = "mops", .label = "MOPS",
	.unit = UNIT_RATE, .shown = IN_ALL_MODES, .formula = formula_mops,
	.help = "Millions of operations per second of user time",
	.column = {.heading = "MOPS", .width = 7,
		   .order = 70, .ranks = {{11, 0, 0}, {9, 0, 0}}})
METRIC(METRIC_MOPS_REAL, .key = "mops_real", .label = "MOPS (Real)",
	.unit = UNIT_RATE, .shown = IN_ALL_MODES, .formula = formula_mops_real,
	.help = "Millions of operations per elapsed second")
METRIC(METRIC_MFLOPS, .key = "mflops", .label = "MFLOPS",
	.unit = UNIT_RATE, .shown = IN_ALL_MODES, .formula = formula_mflops,
	.help = "Millions of floating-point operations per second of user time",
	.column = {.heading = "MFLOPS", .width = 7,
		   .order = 80, .ranks = {{8, 11, 0}, {4, 10, 0}}, .modes = IN_OP})
METRIC(METRIC_MFLOPS_REAL, .key = "mflops_real", .label = "MFLOPS (Real)",
	.unit = UNIT_RATE, .shown = IN_ALL_MODES, .formula = formula_mflops_real,
	.help = "Millions of floating-point operations per elapsed second")
METRIC(METRIC_AVG_VECTOR_LENGTH, .key = "avg_vector_length", .label = "A. V. Length",
	.unit = UNIT_RATIO, .shown = IN_ALL_MODES, .formula = formula_avg_vector_length,
	.help = "Elements per vector instruction",
	.column = {.heading = "V.LEN", .width = 5, .decimals = 1,
		   .order = 50, .ranks = {{9, 0, 0}, {6, 0, 0}}, .modes = IN_OP})
METRIC(METRIC_VECTOR_OP_RATIO, .key = "vector_op_ratio", .label = "V. Op. Ratio (%)",
	.unit = UNIT_PERCENT, .shown = IN_ALL_MODES, .formula = formula_vector_op_ratio,
	.help = "Share of operations that vector instructions did",
	.column = {.heading = "VEC%", .width = 5, .decimals = 1,
		   .order = 40, .ranks = {{3, 10, 0}, {3, 9, 0}}, .modes = IN_OP})
METRIC(METRIC_CACHE_MISS_TIME, .key = "cache_miss_time", .label = "L1 Cache Miss (sec)",
	.unit = UNIT_SECONDS, .shown = IN_OP | IN_PIPELINE, .formula = formula_cache_miss_time,
	.help = "Time lost waiting for L1 misses")
METRIC(METRIC_PORT_CONFLICT_TIME, .key = "port_conflict_time", .label = "CPU Port Conf. (sec)",
	.unit = UNIT_SECONDS, .shown = IN_OP | IN_PIPELINE | IF_DETAIL, .quantity = Q_PORT_CONFLICT_TIME,
	.help = "Time lost to contention for execution ports")
METRIC(METRIC_VECTOR_ARITH_TIME, .key = "vector_arith_time", .label = "V. Arith. Exec. (sec)",
	.unit = UNIT_SECONDS, .shown = IN_OP | IN_PIPELINE | IF_DETAIL, .quantity = Q_VECTOR_ARITH_TIME,
	.help = "The part of vector time in arithmetic")
METRIC(METRIC_VECTOR_LOAD_TIME, .key = "vector_load_time", .label = "V. Load Exec. (sec)",
	.unit = UNIT_SECONDS, .shown = IN_OP | IN_PIPELINE | IF_DETAIL, .quantity = Q_VECTOR_LOAD_TIME,
	.help = "The part of vector time in loads")
METRIC(METRIC_VECTOR_LOAD_LLC_HIT_RATIO, .key = "vector_load_llc_hit_ratio", .label = "VLD LLC Hit Element Ratio (%)",
	.unit = UNIT_PERCENT, .shown = IN_OP | IN_PIPELINE, .formula = formula_vector_load_llc_hit_ratio,
	.help = "Share of vector-loaded elements that came from a cache",
	.column = {.heading = "LLC%", .width = 5, .decimals = 1,
		   .order = 160, .ranks = {{12, 11, 0}, {10, 10, 0}}})
METRIC(METRIC_L1I_MISS_TIME, .key = "l1i_miss_time", .label = "L1 I-Cache Miss (sec)",
	.unit = UNIT_SECONDS, .shown = IN_MEM, .quantity = Q_L1I_MISS_TIME,
	.help = "Time lost to instruction-cache misses",
	.column = {.heading = "L1I", .width = 6, .decimals = 2,
		   .order = 120, .ranks = {{0, 2, 0}, {0, 2, 0}}, .modes = IN_MEM})
METRIC(METRIC_L1D_MISS_TIME, .key = "l1d_miss_time", .label = "L1 O-Cache Miss (sec)",
	.unit = UNIT_SECONDS, .shown = IN_MEM, .quantity = Q_L1D_MISS_TIME,
	.help = "Time lost to data-cache misses",
	.column = {.heading = "L1D", .width = 6, .decimals = 2,
		   .order = 130, .ranks = {{0, 1, 0}, {0, 1, 0}}, .modes = IN_MEM})
METRIC(METRIC_L2_MISS_TIME, .key = "l2_miss_time", .label = "L2 Cache Miss (sec)",
	.unit = UNIT_SECONDS, .shown = IN_MEM, .quantity = Q_L2_MISS_TIME,
	.help = "The part of the miss time that also missed L2",
	.column = {.heading = "L2", .width = 6, .decimals = 2,
		   .order = 140, .ranks = {{0, 2, 0}, {0, 2, 0}}, .modes = IN_MEM})
METRIC(METRIC_FMA_ELEMENTS, .key = "fma_elements", .label = "FMA Element Count",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES | IF_DETAIL, .quantity = Q_FMA_ELEMENTS,
	.help = "Elements of vector fused multiply-adds")
METRIC(METRIC_REQUIRED_BF, .key = "required_bf", .label = "Required B/F",
	.unit = UNIT_RATIO, .shown = IN_MEM | IF_DETAIL, .formula = formula_required_bf,
	.help = "Bytes loaded and stored per FLOP, up to 100; 0 with no FLOPs",
	.column = {.heading = "B/F", .width = 5, .decimals = 2,
		   .order = 170, .ranks = {{0, 1, 0}, {0, 1, 0}}, .modes = IN_MEM})
METRIC(METRIC_REQUIRED_STORE_BF, .key = "required_store_bf", .label = "Required Store B/F",
	.unit = UNIT_RATIO, .shown = IN_MEM | IF_DETAIL, .formula = formula_required_store_bf,
	.help = "Bytes stored per FLOP",
	.column = {.heading = "ST.B/F", .width = 6, .decimals = 2,
		   .order = 190, .ranks = {{0, 9, 0}, {0, 8, 0}}})
METRIC(METRIC_REQUIRED_LOAD_BF, .key = "required_load_bf", .label = "Required Load B/F",
	.unit = UNIT_RATIO, .shown = IN_MEM | IF_DETAIL, .formula = formula_required_load_bf,
	.help = "Bytes loaded per FLOP",
	.column = {.heading = "LD.B/F", .width = 6, .decimals = 2,
		   .order = 180, .ranks = {{0, 9, 0}, {0, 8, 0}}})
METRIC(METRIC_ACTUAL_VECTOR_LOAD_BF, .key = "actual_vector_load_bf", .label = "Actual V. Load B/F",
	.unit = UNIT_RATIO, .shown = IN_MEM | IF_DETAIL, .formula = formula_actual_vector_load_bf,
	.help = "Bytes that vector loads fetched from memory, per FLOP",
	.column = {.heading = "ACT.B/F", .width = 7, .decimals = 2,
		   .order = 200, .ranks = {{0, 9, 0}, {0, 8, 0}}})
METRIC(METRIC_POWER_THROTTLE_TIME, .key = "power_throttle_time", .label = "Power Throttling (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | IF_DETAIL, .quantity = Q_POWER_THROTTLE_TIME,
	.help = "Time held back by a power limit")
METRIC(METRIC_THERMAL_THROTTLE_TIME, .key = "thermal_throttle_time", .label = "Thermal Throttling (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | IF_DETAIL, .quantity = Q_THERMAL_THROTTLE_TIME,
	.help = "Time held back by temperature")
METRIC(METRIC_MAX_ACTIVE_THREADS, .key = "max_active_threads", .label = "Max Active Threads",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES | IF_DETAIL | IF_THREADED, .quantity = Q_ACTIVE_THREADS,
	.help = "Most threads active at once")
METRIC(METRIC_AVAILABLE_CORES, .key = "available_cores", .label = "Available CPU Cores",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES | IF_DETAIL | IF_THREADED, .quantity = Q_AVAILABLE_CORES,
	.help = "CPUs in the affinity mask")
METRIC(METRIC_AVG_CORES_USED, .key = "avg_cores_used", .label = "Average CPU Cores Used",
	.unit = UNIT_RATIO, .shown = IN_ALL_MODES | IF_DETAIL | IF_THREADED, .formula = formula_avg_cores_used,
	.help = "User time per elapsed second")
METRIC(METRIC_PEAK_MEMORY, .key = "peak_memory_mb", .label = "Memory Size Used (MB)",
	.unit = UNIT_RATE, .shown = IN_ALL_MODES, .formula = formula_peak_memory,
	.help = "Peak resident size")
METRIC(METRIC_LOCKED_MEMORY, .key = "locked_memory_mb", .label = "Non Swappable Memory Size Used (MB)",
	.unit = UNIT_RATE, .shown = IN_ALL_MODES, .formula = formula_locked_memory,
	.help = "Peak locked and pinned memory")

/* The report's second block. */
METRIC(METRIC_CPU_TIME, .key = "cpu_time", .label = "CPU Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK, .quantity = Q_CPU_TIME,
	.help = "CPU time; a function's leaves out its callees",
	.column = {.heading = "TIME", .width = 6, .decimals = 2,
		   .order = 20, .ranks = {{8, 8, 8}, {4, 6, 7}}})
METRIC(METRIC_SYSTEM_TIME, .key = "system_time", .label = "System Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK, .quantity = Q_SYSTEM_TIME,
	.help = "CPU time in the kernel")
METRIC(METRIC_CYCLES, .key = "cycles", .label = "Cycle Count",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_DETAIL, .quantity = Q_CYCLES,
	.help = "Core cycles in user mode")
METRIC(METRIC_CPI, .key = "cpi", .label = "CPI",
	.unit = UNIT_RATIO, .shown = IN_ALL_MODES | SECOND_BLOCK, .formula = formula_cpi,
	.help = "Core cycles per instruction; lower is better",
	.column = {.heading = "CPI", .width = 5, .decimals = 2,
		   .order = 30, .ranks = {{3, 5, 2}, {3, 5, 2}}, .modes = IN_ALL_MODES})
METRIC(METRIC_CLOCK_GHZ, .key = "clock_ghz", .label = "Clock (GHz)",
	.unit = UNIT_RATIO, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_DETAIL, .formula = formula_clock_ghz,
	.help = "Cycles per second of user time")
METRIC(METRIC_BRANCH_MISS_TIME, .key = "branch_miss_time", .label = "Branch Miss (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK, .quantity = Q_BRANCH_MISS_TIME,
	.help = "Time lost to mispredicted branches; no part of the cache miss time",
	.column = {.heading = "BRANCH", .width = 6, .decimals = 2,
		   .order = 150, .ranks = {{12, 11, 10}, {10, 10, 9}}, .modes = IN_MEM | IN_PIPELINE})
METRIC(METRIC_THROTTLED_TIME, .key = "throttled_time", .label = "CPU Quota Throttling (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK, .quantity = Q_THROTTLED_TIME,
	.help = "Time runnable but held back by a cgroup quota")
METRIC(METRIC_THROTTLED_PERIOD_RATIO, .key = "throttled_period_ratio", .label = "Throttled Periods (%)",
	.unit = UNIT_PERCENT, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_DETAIL,
	.formula = formula_throttled_period_ratio,
	.help = "Share of quota periods that ran out")
METRIC(METRIC_WAIT_TIME, .key = "wait_time", .label = "Run Queue Wait (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK, .quantity = Q_WAIT_TIME,
	.help = "Time waiting for a CPU, not counting throttling")
METRIC(METRIC_STEAL_TIME, .key = "steal_time", .label = "Steal Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK, .quantity = Q_STEAL_TIME,
	.help = "Time that the hypervisor took from a running thread")
METRIC(METRIC_BLOCKED_TIME, .key = "blocked_time", .label = "Blocked Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK, .quantity = Q_BLOCKED_TIME,
	.help = "Time asleep or in I/O")
METRIC(METRIC_PAUSE_TIME, .key = "pause_time", .label = "Held by pftop (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK, .quantity = Q_PAUSE_TIME,
	.help = "Time for which pftop itself held threads, for replay",
	.column = {.heading = "HELD", .width = 6, .decimals = 3})
METRIC(METRIC_LONGEST_PAUSE, .key = "longest_pause", .label = "Longest Hold by pftop (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK, .quantity = Q_LONGEST_PAUSE,
	.help = "The longest that pftop held one thread at a time",
	.column = {.heading = "LONGEST", .width = 7, .decimals = 4})
METRIC(METRIC_SPIN_TIME, .key = "spin_time", .label = "Spin Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_DETAIL, .quantity = Q_SPIN_TIME,
	.help = "Time busy-waiting")
METRIC(METRIC_GB_PER_SECOND, .key = "gb_per_second", .label = "Bandwidth (GB/s)",
	.unit = UNIT_RATIO, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_DETAIL, .formula = formula_gb_per_second,
	.help = "Gigabytes loaded and stored per second of CPU time",
	.column = {.heading = "GB/s", .width = 6, .decimals = 1,
		   .order = 210, .ranks = {{12, 8, 0}, {11, 7, 0}}, .modes = IN_MEM})
METRIC(METRIC_CALLS, .key = "calls", .label = "Call Count",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_DETAIL, .formula = formula_calls,
	.help = "Times that a function was called",
	.column = {.heading = "CALLS", .width = 6,
		   .order = 100, .ranks = {{0}, {10, 0, 10}}})
METRIC(METRIC_MPI_TIME, .key = "mpi_time", .label = "MPI Communication Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_MPI, .quantity = Q_MPI_TIME,
	.help = "Elapsed time inside MPI calls",
	.column = {.heading = "COMM", .width = 6, .decimals = 2})
METRIC(METRIC_MPI_IDLE_TIME, .key = "mpi_idle_time", .label = "MPI Idle Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_MPI, .quantity = Q_MPI_IDLE_TIME,
	.help = "The part of MPI time spent waiting for a peer or for synchronisation",
	.column = {.heading = "IDLE", .width = 6, .decimals = 2})
METRIC(METRIC_MPI_COUNT, .key = "mpi_count", .label = "MPI Count",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_MPI, .quantity = Q_MPI_COUNT,
	.help = "MPI transfers and collective calls",
	.column = {.heading = "MSGS", .width = 6})
METRIC(METRIC_MPI_BYTES, .key = "mpi_bytes", .label = "MPI Data (bytes)",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_MPI, .quantity = Q_MPI_BYTES,
	.help = "Bytes sent and received through MPI",
	.column = {.heading = "BYTES", .width = 6})
METRIC(METRIC_SERIAL_TIME, .key = "serial_time", .label = "OpenMP Serial Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_OPENMP, .formula = formula_serial_time,
	.help = "Elapsed time outside parallel regions; a region's is that just before it",
	.column = {.heading = "SERIAL", .width = 7, .decimals = 2})
METRIC(METRIC_PARALLEL_TIME, .key = "parallel_time", .label = "OpenMP Parallel Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_OPENMP, .formula = formula_parallel_time,
	.help = "Elapsed time inside parallel regions",
	.column = {.heading = "PARALLEL", .width = 8, .decimals = 2})
METRIC(METRIC_IMBALANCE_TIME, .key = "imbalance_time", .label = "OpenMP Imbalance Time (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_OPENMP, .quantity = Q_IMBALANCE_TIME,
	.help = "Thread time idle at a region's end and at its barriers, spinning or asleep",
	.column = {.heading = "IMBAL", .width = 7, .decimals = 2})
METRIC(METRIC_OPENMP_LOCK_TIME, .key = "openmp_lock_time", .label = "OpenMP Lock Wait (sec)",
	.unit = UNIT_SECONDS, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_OPENMP, .quantity = Q_OPENMP_LOCK_TIME,
	.help = "Thread time waiting for OpenMP's critical sections, locks and ordered sections",
	.column = {.heading = "LOCKS", .width = 6, .decimals = 2})
METRIC(METRIC_PAGE_FAULTS, .key = "page_faults", .label = "Page Faults",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_DETAIL, .quantity = Q_PAGE_FAULTS,
	.help = "Page faults of both kinds")
METRIC(METRIC_MAJOR_FAULTS, .key = "major_faults", .label = "Major Page Faults",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_DETAIL, .quantity = Q_MAJOR_FAULTS,
	.help = "Page faults that waited for a disk")
METRIC(METRIC_CONTEXT_SWITCHES, .key = "context_switches", .label = "Context Switches",
	.unit = UNIT_COUNT, .shown = IN_ALL_MODES | SECOND_BLOCK | IF_DETAIL, .quantity = Q_CONTEXT_SWITCHES,
	.help = "Times that a thread was put on a CPU")
METRIC(METRIC_L1I_MISS, .key = "l1i_miss", .label = "I-Cache Misses",
	.unit = UNIT_COUNT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL, .quantity = Q_L1I_MISS,
	.help = "Instruction fetches that missed L1")
METRIC(METRIC_L1D_ACCESS, .key = "l1d_access", .label = "D-Cache Accesses",
	.unit = UNIT_COUNT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL, .quantity = Q_L1D_ACCESS,
	.help = "Loads and stores")
METRIC(METRIC_L1D_MISS, .key = "l1d_miss", .label = "D-Cache Misses",
	.unit = UNIT_COUNT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL, .quantity = Q_L1D_MISS,
	.help = "Loads and stores that missed L1")
METRIC(METRIC_L1D_WRITEBACK, .key = "l1d_writeback", .label = "D-Cache Write-backs",
	.unit = UNIT_COUNT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL, .quantity = Q_L1D_WRITEBACK,
	.help = "Changed lines that left L1")
METRIC(METRIC_UNCACHEABLE_IFETCH, .key = "uncacheable_ifetch", .label = "Uncacheable Fetches",
	.unit = UNIT_COUNT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL, .quantity = Q_UNCACHEABLE_IFETCH,
	.help = "Instruction fetches from memory that may not be cached")
METRIC(METRIC_DTLB_ACCESS, .key = "dtlb_access", .label = "DTLB Accesses",
	.unit = UNIT_COUNT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL, .quantity = Q_DTLB_ACCESS,
	.help = "Translations of data addresses")
METRIC(METRIC_DTLB_MISS, .key = "dtlb_miss", .label = "DTLB Misses",
	.unit = UNIT_COUNT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL, .quantity = Q_DTLB_MISS,
	.help = "Data addresses that missed the TLB")
METRIC(METRIC_ITLB_ACCESS, .key = "itlb_access", .label = "ITLB Accesses",
	.unit = UNIT_COUNT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL, .quantity = Q_ITLB_ACCESS,
	.help = "Translations of code addresses")
METRIC(METRIC_ITLB_MISS, .key = "itlb_miss", .label = "ITLB Misses",
	.unit = UNIT_COUNT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL, .quantity = Q_ITLB_MISS,
	.help = "Code addresses that missed the TLB")
METRIC(METRIC_STALL_TOTAL, .key = "stall_total", .label = "Stall Cycles",
	.unit = UNIT_COUNT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL, .quantity = Q_STALL_TOTAL,
	.help = "Cycles in which the pipeline stalled, for any cause")
METRIC(METRIC_BUS_CONTENTION, .key = "bus_contention", .label = "Bus-Blocked Cycles",
	.unit = UNIT_COUNT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL, .quantity = Q_BUS_CONTENTION,
	.help = "Cycles in which requests to memory had to queue")
METRIC(METRIC_ICACHE_MISS_RATE, .key = "icache_miss_rate", .label = "I-Cache Miss Rate (%)",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE | SECOND_BLOCK, .formula = formula_icache_miss_rate,
	.help = "Instruction-cache misses per 100 instructions",
	.column = {.heading = "IMISS%", .width = 6, .decimals = 3,
		   .order = 220, .ranks = {{0, 0, 2}, {0, 0, 2}}, .modes = IN_PIPELINE})
METRIC(METRIC_DCACHE_MISS_RATE, .key = "dcache_miss_rate", .label = "D-Cache Miss Rate (%)",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE | SECOND_BLOCK, .formula = formula_dcache_miss_rate,
	.help = "Data-cache misses per 100 accesses",
	.column = {.heading = "DMISS%", .width = 6, .decimals = 2,
		   .order = 230, .ranks = {{0, 0, 2}, {0, 0, 2}}, .modes = IN_PIPELINE})
METRIC(METRIC_FETCH_DELAY, .key = "fetch_delay", .label = "Fetch Delay (cycles)",
	.unit = UNIT_RATIO, .shown = IN_PIPELINE | SECOND_BLOCK, .formula = formula_fetch_delay,
	.help = "Cycles without an instruction per instruction-cache miss",
	.column = {.heading = "FETCH", .width = 5, .decimals = 1,
		   .order = 240, .ranks = {{0, 0, 2}, {0, 0, 2}}, .modes = IN_PIPELINE})
METRIC(METRIC_WRITEBACK_RATIO, .key = "writeback_ratio", .label = "Write-back Ratio (%)",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE | SECOND_BLOCK, .formula = formula_writeback_ratio,
	.help = "Write-backs per 100 data-cache accesses",
	.column = {.heading = "WB%", .width = 6, .decimals = 2,
		   .order = 250, .ranks = {{0, 0, 2}, {0, 0, 2}}, .modes = IN_PIPELINE})
METRIC(METRIC_ITLB_MISS_RATE, .key = "itlb_miss_rate", .label = "ITLB Miss Rate (%)",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE | SECOND_BLOCK, .formula = formula_itlb_miss_rate,
	.help = "Instruction TLB misses per 100 instructions",
	.column = {.heading = "ITLB%", .width = 6, .decimals = 3,
		   .order = 260, .ranks = {{0, 0, 2}, {0, 0, 2}}, .modes = IN_PIPELINE})
METRIC(METRIC_DTLB_MISS_RATE, .key = "dtlb_miss_rate", .label = "DTLB Miss Rate (%)",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE | SECOND_BLOCK, .formula = formula_dtlb_miss_rate,
	.help = "Data TLB misses per 100 data-cache accesses",
	.column = {.heading = "DTLB%", .width = 6, .decimals = 3,
		   .order = 270, .ranks = {{0, 0, 2}, {0, 0, 2}}, .modes = IN_PIPELINE})
METRIC(METRIC_ITLB_MISS_PER_ACCESS, .key = "itlb_miss_per_access", .label = "ITLB Miss per Access (%)",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL,
	.formula = formula_itlb_miss_per_access,
	.help = "Instruction TLB misses per 100 accesses to that TLB")
METRIC(METRIC_DTLB_MISS_PER_ACCESS, .key = "dtlb_miss_per_access", .label = "DTLB Miss per Access (%)",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE | SECOND_BLOCK | IF_DETAIL,
	.formula = formula_dtlb_miss_per_access,
	.help = "Data TLB misses per 100 accesses to that TLB")

/* With no line of their own in PROGINF. */
METRIC(METRIC_CPU_PERCENT, .key = "cpu_percent",
	.unit = UNIT_PERCENT, .formula = formula_cpu_percent,
	.help = "CPU time as a share of elapsed time; 100 is one core",
	.column = {.heading = "CPU%", .width = 5, .decimals = 1,
		   .order = 10, .ranks = {{2, 3, 3}, {2, 3, 3}}})
METRIC(METRIC_MISS_PERCENT, .key = "miss_percent",
	.unit = UNIT_PERCENT, .formula = formula_miss_percent,
	.help = "Share of user time lost waiting for cache misses",
	.column = {.heading = "MISS%", .width = 5, .decimals = 1, .notice = 30,
		   .order = 110, .ranks = {{3, 4, 9}, {3, 4, 8}}, .modes = IN_OP | IN_MEM})
METRIC(METRIC_THROTTLE_PERCENT, .key = "throttle_percent",
	.unit = UNIT_PERCENT, .formula = formula_throttle_percent,
	.help = "Share of elapsed time held back by a quota, heat or power",
	.column = {.heading = "THR%", .width = 5, .decimals = 1, .notice = 1,
		   .order = 280, .ranks = {{3, 5, 5}, {3, 5, 5}}, .modes = IN_OP})
METRIC(METRIC_RUNNING_PERCENT, .key = "running_percent",
	.unit = UNIT_PERCENT, .formula = formula_running_percent,
	.help = "Share of the thread's time on a CPU",
	.column = {.heading = "RUN%", .width = 5, .decimals = 1})
METRIC(METRIC_WAIT_PERCENT, .key = "wait_percent",
	.unit = UNIT_PERCENT, .formula = formula_wait_percent,
	.help = "Share of elapsed time waiting for a CPU, not counting throttling",
	.column = {.heading = "WAIT%", .width = 5, .decimals = 1, .notice = 10,
		   .order = 290, .ranks = {{6, 8, 8}, {7, 9, 8}}})
METRIC(METRIC_STEAL_PERCENT, .key = "steal_percent",
	.unit = UNIT_PERCENT, .formula = formula_steal_percent,
	.help = "Share of elapsed time that the hypervisor took",
	.column = {.heading = "STEAL%", .width = 6, .decimals = 1, .notice = 10,
		   .order = 310, .ranks = {{10, 11, 10}, {8, 10, 9}}})
METRIC(METRIC_BLOCKED_PERCENT, .key = "blocked_percent",
	.unit = UNIT_PERCENT, .formula = formula_blocked_percent,
	.help = "Share of elapsed time asleep or in I/O",
	.column = {.heading = "BLK%", .width = 5, .decimals = 1,
		   .order = 300, .ranks = {{6, 8, 8}}})
METRIC(METRIC_SPIN_PERCENT, .key = "spin_percent",
	.unit = UNIT_PERCENT, .formula = formula_spin_percent,
	.help = "Share of user time spent busy-waiting",
	.column = {.heading = "SPIN%", .width = 5, .decimals = 1, .notice = 30,
		   .order = 320, .ranks = {{10, 11, 10}, {11, 0, 0}}})
METRIC(METRIC_IMBALANCE_PERCENT, .key = "imbalance_percent",
	.unit = UNIT_PERCENT, .formula = formula_imbalance_percent,
	.help = "Imbalance time as a share of the team's time in parallel regions",
	.column = {.heading = "IMBAL%", .width = 6, .decimals = 1, .notice = 20})
METRIC(METRIC_TEAM_SIZE, .key = "team_size",
	.unit = UNIT_RATIO, .formula = formula_team_size,
	.help = "Mean number of threads in the OpenMP team",
	.column = {.heading = "TEAM", .width = 5, .decimals = 1})
METRIC(METRIC_REPLAYED_PERCENT, .key = "replayed_percent",
	.unit = UNIT_PERCENT, .formula = formula_replayed_percent,
	.help = "Share of user time whose speed replay timed")
METRIC(METRIC_KERNEL_TIME, .key = "kernel_time",
	.unit = UNIT_SECONDS, .quantity = Q_KERNEL_TIME,
	.help = "System time of a function's system calls and page faults; it is part of [kernel], not of its CPU time",
	.column = {.heading = "KERNEL", .width = 7, .decimals = 2})
METRIC(METRIC_INCLUSIVE_TIME, .key = "inclusive_time",
	.unit = UNIT_SECONDS, .formula = formula_inclusive_time,
	.help = "CPU time in a function and in all that it calls; time in the kernel is not included",
	.column = {.heading = "INCL", .width = 7, .decimals = 2})
METRIC(METRIC_WALL_TIME, .key = "wall_time",
	.unit = UNIT_SECONDS, .quantity = Q_WALL_TIME,
	.help = "Elapsed time in a region, or in an instrumented function itself, summed over threads",
	.column = {.heading = "WALL", .width = 7, .decimals = 2})
METRIC(METRIC_SCALAR_FLOAT_TIME, .key = "scalar_float_time",
	.unit = UNIT_SECONDS, .quantity = Q_SCALAR_FLOAT_TIME,
	.help = "Time spent in scalar floating-point arithmetic")
METRIC(METRIC_DIVIDE_TIME, .key = "divide_time",
	.unit = UNIT_SECONDS, .quantity = Q_DIVIDE_TIME,
	.help = "Time spent in divides and square roots")
METRIC(METRIC_TRIP_COUNT, .key = "trip_count",
	.unit = UNIT_RATE, .formula = formula_trip_count,
	.help = "Mean iterations of the machine loop each time it is entered; one may do several of the source's",
	.column = {.heading = "TRIPS", .width = 6})
METRIC(METRIC_LINE_USE_PERCENT, .key = "line_use_percent",
	.unit = UNIT_PERCENT, .formula = formula_line_use_percent,
	.help = "Share of each fetched cache line that the loop uses",
	.column = {.heading = "USE%", .width = 4})
METRIC(METRIC_ICACHE_MISS_IMPACT, .key = "icache_miss_impact",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE, .formula = formula_icache_miss_impact,
	.help = "Share of cycles lost to instruction-cache misses")
METRIC(METRIC_DCACHE_MISS_IMPACT, .key = "dcache_miss_impact",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE, .formula = formula_dcache_miss_impact,
	.help = "Share of cycles lost to data-cache misses")
METRIC(METRIC_L2_MISS_IMPACT, .key = "l2_miss_impact",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE, .formula = formula_l2_miss_impact,
	.help = "Share of cycles lost to the cache misses that also missed L2")
METRIC(METRIC_BRANCH_MISS_IMPACT, .key = "branch_miss_impact",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE, .formula = formula_branch_miss_impact,
	.help = "Share of cycles lost to mispredicted branches")
METRIC(METRIC_ITLB_MISS_IMPACT, .key = "itlb_miss_impact",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE, .formula = formula_itlb_miss_impact,
	.help = "Share of cycles lost to instruction TLB misses")
METRIC(METRIC_DTLB_MISS_IMPACT, .key = "dtlb_miss_impact",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE, .formula = formula_dtlb_miss_impact,
	.help = "Share of cycles lost to data TLB misses")
METRIC(METRIC_WRITEBACK_IMPACT, .key = "writeback_impact",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE, .formula = formula_writeback_impact,
	.help = "Share of cycles lost to write-backs")
METRIC(METRIC_UNCACHEABLE_IFETCH_IMPACT, .key = "uncacheable_ifetch_impact",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE, .formula = formula_uncacheable_ifetch_impact,
	.help = "Share of cycles lost to uncacheable fetches")
METRIC(METRIC_BUS_CONTENTION_IMPACT, .key = "bus_contention_impact",
	.unit = UNIT_PERCENT, .shown = IN_PIPELINE, .formula = formula_bus_contention_impact,
	.help = "Share of cycles lost to a blocked bus")
/* clang-format on */
