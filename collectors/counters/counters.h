/* Hardware counters: which to count in each mode, and where they beat replay. docs/counters.md has the method. */
#pragma once

#include "collectors/counters/scaling.h"
#include "config/settings.h"

struct counters_options {
	const struct settings *settings;
	struct stream *stream;
	unsigned run_number;
	const char *root; /* put before /proc and /sys; "" but in tests */
};

struct counters;

/* Nothing is counted until counters_want() and counters_follow() have been called. */
struct counters *counters_create(struct counters_options options);
void counters_destroy(struct counters *counters); /* accepts NULL; the events close with their stream */

/*
 * Chooses the events for a mode, leaving out mere proxies for what replay gives, and opens the new ones for every live
 * thread. What the closed ones counted since the last report is lost, so call it just after one.
 */
void counters_want(struct counters *counters, enum mode mode, quantity_set from_replay, const struct tasks *tasks);
/* For a thread that inherited nothing. */
void counters_follow(struct counters *counters, pid_t tid);

/* Puts what was counted in the place of replay's estimates, in an interval with its CPU times. Returns what that was.
 */
quantity_set counters_report(struct counters *counters, const struct samples *samples, const struct tasks *tasks,
			     struct profile *interval);
