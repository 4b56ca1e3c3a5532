/* One iteration of a loop: what it was measured to take, and what a model says that it needs. See docs/causes.md. */
#pragma once

#include "model/advice/advice.h"
#include "model/loops.h"

#define LINE_BYTES 64
/* Of the loop's time, what a cause must cost for the loop not to be healthy. */
#define LEAST_LOSS 0.3
/* A line that no prefetcher foresees costs at least so many that stream in. */
#define SCATTERED_COST 2
/* Data can be larger than a cache and still be found there often. */
#define BEYOND 2

/* All in cycles, unless named otherwise. */
struct iteration {
	const struct loop *loop;
	const double *facts;
	struct value seconds;  /* of the whole loop */
	struct value measured; /* may be missing */
	double cycles;	       /* that, or else what the model expects */
	double core;	       /* what its instructions need if every access hits and every branch is foreseen */
	double branches;       /* lost to mispredictions */
	double unexplained;    /* by those two */
	double lines;	       /* fetched into L1 */
	double trips;	       /* infinite if unknown */
	double own_share;      /* of its time with that of its callees */
	double company;	       /* the chance that another of its threads is on a CPU */
	double clock_hz;       /* 0 if unknown */
	int widest_bits;
};

/* A cause, and the cycles of each iteration that it is to blame for. Zeroed is none. */
struct suspect {
	struct advice advice;
	double cycles;
};

bool loop_has_traces(const struct loop *loop);
double loop_iterations(const struct loop *loop); /* in the whole profile; 0 if unknown */
struct iteration iteration_of(const struct profile *profile, const struct loop *loop);
/* The least cycles in which so many bytes come into L1, from where data of this footprint lives. */
double transfer_cycles(const struct iteration *iteration, double bytes, double footprint);
/* For a remedy that would save those cycles. Only a speed that is well measured can show that most would go. */
struct suspect suspect_saving(const struct iteration *iteration, struct advice advice, double cycles);

/* Each gives the likeliest of its causes. */
struct suspect judge_memory(const struct iteration *iteration);
struct suspect judge_sharing(const struct iteration *iteration);
struct suspect judge_core(const struct iteration *iteration);
struct suspect blame_branches(const struct iteration *iteration); /* one of the core's */
