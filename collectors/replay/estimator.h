/* From verified windows and timer samples to counts: the samples give each function's time, the windows its rates. */
#pragma once

#include "collectors/replay/evidence.h"

/* The seconds that each kept window has stood for. */
struct window_use {
	float seconds[EVIDENCE_WINDOWS];
	uint64_t up_to; /* slots of later windows have not been reset yet */
};

struct estimator {
	double sample_period;
	double reported_at;
	struct evidence evidence;
	struct window_use use;
	struct map ledgers; /* by thread */
	struct map idle_sites;
};

void estimator_init(struct estimator *estimator, const struct replay_options *options);
void estimator_deinit(struct estimator *estimator);
/* Samples at this address will count as no arithmetic, so that a waiting thread is not taken to work like the rest. */
void estimator_mark_idle(struct estimator *estimator, pid_t pid, uint64_t address);
/* Time that no window can stand for yet is held, and entered in a later interval if one comes. */
void estimator_report(struct estimator *estimator, const struct sampled_time *times, size_t count, double now,
		      struct profile *interval);
