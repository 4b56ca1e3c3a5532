/* What replay's traces have shown of a loop. Causes are judged from it, so it is kept in snapshots and merges. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The most cycles that one miss can cost, when it is served by each level. A page walk is one more miss. */
#define L2_LATENCY 12
#define MEMORY_LATENCY 600

enum loop_fact {
	/* For each iteration of the machine loop, without what it calls. */
	FACT_INSTRUCTIONS,
	FACT_BRANCHES,
	FACT_INNER_BRANCHES, /* those that stay in the loop either way */
	FACT_CALLS,
	FACT_MATH_CALLS,
	FACT_FRAME_ACCESSES, /* to local variables, by way of the frame pointer */
	FACT_SCALAR_FLOATS,
	FACT_SCALAR_ROOTS,
	FACT_VECTOR_INSTRUCTIONS,
	FACT_VECTOR_BITS,
	FACT_VECTOR_FLOATS,

	FACT_ISSUE_CYCLES,    /* the least that the core's width and units allow, apart from the divider */
	FACT_ORDERING_CYCLES, /* the part of those in atomic updates and fences */
	FACT_MULTIPLIER_CYCLES,
	FACT_DIVIDER_CYCLES,
	FACT_SAME_DIVISOR_CYCLES, /* the part of those that divides by what it did the last time */
	FACT_INTEGER_DIVIDER_CYCLES,
	FACT_DOUBLES_DIVIDER_CYCLES, /* on vectors in double precision */
	FACT_CHAIN_CYCLES,	     /* that each iteration waits for the one before; the next four are parts of it */
	FACT_SUM_CYCLES,	     /* in scalar floating-point additions */
	FACT_VECTOR_CHAIN_CYCLES,
	FACT_POINTER_CHAIN_CYCLES,
	FACT_RECURRENCE_CYCLES, /* in any other computation */
	FACT_SUMMED_TERMS,	/* scalar additions to a running sum, whether or not the core has to wait for them */
	FACT_EXTREME_TERMS,	/* those of them that keep a minimum or a maximum instead */
	FACT_PARTIAL_SUM_USES,	/* by anything but one more step of the same kind */
	FACT_STORED_LINKS,	/* values of the chain that go into an array */
	FACT_INDIRECT_ACCESSES, /* whose address is computed from an element of an array */
	FACT_OVERLAPS,		/* loads of elements that a recent iteration stored */

	FACT_MISPREDICTIONS,
	FACT_MISPREDICTION_CYCLES,
	FACT_SUBNORMALS, /* operations that have such an operand */
	FACT_SUBNORMAL_CYCLES,
	FACT_FALSELY_SHARED_STORES,
	FACT_TRULY_SHARED_STORES,
	FACT_CONTESTED_STORES, /* of those two kinds, where the other thread was seen to write at the same time */

	FACT_UNIT_ACCESSES, /* that go through an array without gaps */
	FACT_UNIT_BYTES,
	FACT_UNIT_STORES,
	FACT_ONWARD_BYTES,	 /* of the unit bytes, those seen to go on when a strided access began its next pass */
	FACT_REWOUND_BYTES,	 /* and those seen to begin again with it */
	FACT_SCATTERED_ACCESSES, /* that move in any other way */
	FACT_STREAMED_LINES,	 /* fetched into L1; each line is of one of these three kinds */
	FACT_STRIDED_LINES,
	FACT_RANDOM_LINES,
	FACT_FRESH_LINES,    /* of those streamed, by accesses that do not go over the same data again */
	FACT_CONFLICT_LINES, /* of those streamed, that L1 had lost only because their set was full */
	FACT_USED_BYTES,     /* of the lines of all three kinds */
	FACT_STRIDED_USED_BYTES,

	/* Of the loop as a whole. */
	FACT_FOOTPRINT,
	FACT_THREAD_FOOTPRINT,
	FACT_L2_BYTES,
	FACT_LAST_LEVEL_BYTES,
	FACT_ITERATIONS_PER_TRACE,
	FACT_WORST_MISS_RATE, /* of the branch that is mispredicted most often */
	FACT_WORST_IS_EXIT,
	FACT_WORST_IS_CALL,
	FACT_COUNT,
	FACTS_PER_ITERATION = FACT_FOOTPRINT
};

/* Zeroed is none. */
struct loop_evidence {
	double weight; /* in any unit that adds up */
	double facts[FACT_COUNT];
	/* The rest is from whichever interval or run had most traces. */
	double traces;
	int64_t stride;	   /* in bytes, of the access that wastes most lines; or 0 */
	uint64_t branch;   /* the offset of the one that is mispredicted most often; or 0 */
	char *branch_line; /* each of these may be NULL */
	char *variable;	   /* in a line that threads share */
	char *callee;	   /* in a maths library */
};

void loop_evidence_deinit(struct loop_evidence *evidence);
void loop_evidence_merge(struct loop_evidence *into, const struct loop_evidence *from);
const char *loop_fact_key(enum loop_fact fact); /* in snapshots */
