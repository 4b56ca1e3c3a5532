/* The packets that pass between pftop and its replay helper. Both ends are one program, so layouts need no care. */
#pragma once

#include "collectors/replay/replay.h"

#define PACKET_CANDIDATES 1024
#define PACKET_PIECES 256
/* Each bit of a stall map stands for this many bytes of code, and is set where a sample may be waiting for a miss. */
#define STALL_MAP_STEP 8

struct candidates_packet {
	bool spare_core;
	uint32_t count;
	struct replay_candidate candidates[PACKET_CANDIDATES];
};

enum measure {
	/* Counted on the verified path. */
	M_INSTRUCTIONS,
	M_VECTOR_INSTRUCTIONS,
	M_VECTOR_ELEMENTS,
	M_VECTOR_LOAD_ELEMENTS,
	M_FMA_ELEMENTS,
	M_FLOPS,
	M_LOAD_BYTES,
	M_STORE_BYTES,
	M_CALLS,
	M_ACCESSES,
	M_FETCHES,
	/* From the cache model. */
	M_L1I_MISSES,
	M_L1D_MISSES,
	M_WRITEBACKS,
	M_DTLB_MISSES,
	M_ITLB_MISSES,
	M_VECTOR_MEMORY_ELEMENTS,
	M_VECTOR_MEMORY_BYTES,
	/* Cycles. The helper sends what the misses would cost if none were hidden; the estimator bounds that. */
	M_L1I_STALL,
	M_L1D_STALL,
	M_L2_STALL,
	MEASURE_COUNT
};

/* What a window did at one address: a block of code, or the target of calls. */
struct piece {
	uint64_t address;
	float measures[MEASURE_COUNT];
	float busy_cycles;  /* the least that the block can take with every access a hit */
	uint64_t stall_map; /* see STALL_MAP_STEP */
	float jumps;	    /* to this address: tail calls, if a function starts here */
};

enum attempt_outcome {
	ATTEMPT_VERIFIED,
	/* The window ran, and tells nothing. */
	ATTEMPT_DIVERGED,
	ATTEMPT_SPINNING,
	ATTEMPT_UNSUPPORTED,
	ATTEMPT_TOO_SHORT,
	ATTEMPT_TOO_COLD,
	ATTEMPT_CRASHED,
	/* There was no window. */
	ATTEMPT_MISSED, /* the thread slept, ended or took a signal first */
	ATTEMPT_SIGNALS_BLOCKED,
	ATTEMPT_DEBUGGED,
	ATTEMPT_SANITIZED,
	ATTEMPT_PTRACE_REFUSED,
	ATTEMPT_TIMER_REFUSED,
	ATTEMPT_NO_INTERPRETER,
	ATTEMPT_OUTCOME_COUNT
};

struct attempt {
	struct thread_id thread;
	enum attempt_outcome outcome;
	int error_number;      /* of a refusal */
	uint64_t idle_address; /* where the window began, if it could not be timed but plainly did no work; else 0 */

	/* The rest is only for ATTEMPT_VERIFIED. */
	double time;	      /* by clock_now() */
	double began;	      /* the same, of its first stop */
	double seconds;	      /* in user mode, with the cost of the stops taken off */
	double seconds_doubt; /* about that correction */
	double span;	      /* the time that it stands for: the usual gap between the thread's verified windows */
	double faithfulness;  /* up to 1; less if the probe disturbed the thread more than usual */
	double clock_hz;
	bool met_a_system_call;
};

/* A window's pieces come first, in as many packets as they need. Its attempt ends it. */
struct report_packet {
	enum { REPORT_PIECES, REPORT_ATTEMPT } kind;
	uint32_t piece_count;
	union {
		struct piece pieces[PACKET_PIECES];
		struct attempt attempt;
	};
};
