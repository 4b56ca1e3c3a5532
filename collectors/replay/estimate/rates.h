/* What a function does in a second of a thread's user time, and how sure that is. */
#pragma once

#include "collectors/replay/estimate/evidence.h"

struct rate {
	double values[MEASURE_COUNT];
	/* From chance among stretches that no other estimate uses. A covariance is with measure_partner(). */
	double variances[MEASURE_COUNT], covariances[MEASURE_COUNT];
	/* Standard errors from stretches that other threads or intervals use too, which do not average out. */
	double shared_errors[MEASURE_COUNT];
	/* Relative bounds: on the times of stretches, which all functions share; on those guessed for the rest of its
	 * own; and on its share of a stretch. */
	double timing_error, guessing_error, share_error;
	double timed, guessed; /* shares of its time: timed; with no speed to go by */
	bool is_own;	       /* the thread's own stretches bear it out */
	bool fills_stretches;
};

/* Each function's mean over all threads, worked out once in an interval. map_clear() of the means releases it. */
struct rate_pool {
	struct map means;
	double now;
};

/* The measure that this one is mostly read in a ratio to, or itself. */
enum measure measure_partner(enum measure measure);

/* The function must have parts. Those of the thread since that time count most. */
struct rate rate_in_thread(struct rate_pool *pool, const struct known_function *function, struct thread_id thread,
			   double since);
/* The part of the relative error of the function's speed, over all threads, that more evidence would narrow. */
double rate_reducible_error(struct rate_pool *pool, const struct known_function *function);
/* The part that only more timings would: untimed traces agree however wrong the speed is that they are given. */
double rate_guessing_error(struct rate_pool *pool, const struct known_function *function);
