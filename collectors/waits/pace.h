/* When to look at threads: at random moments, so as to keep step with no program, and within a share of one CPU. */
#pragma once

#include <stdbool.h>

struct pace {
	int timer;   /* readable when a round is due */
	double due;  /* clock_now(); infinite while there is nothing to look at */
	double cost; /* of a round, in CPU seconds; a running mean */
	double credit, credited_at;
	bool is_sparing; /* it keeps to the steady rate, and its credit for later */
	bool has_short_slice;
	unsigned short random[3];
};

void pace_init(struct pace *pace);
void pace_deinit(struct pace *pace);

/* The mean time from one round to the next. */
double pace_gap(const struct pace *pace);
/* Plans the next round, for a clock_now() time at which there is something to look at. */
void pace_plan(struct pace *pace, double now, double wanted);
void pace_charge(struct pace *pace, double now, double cpu_seconds);
/*
 * A round that began late may have waited for one of the target's threads to block, and would see too many waits that
 * have just begun.
 */
bool pace_is_on_time(const struct pace *pace, double now);
/* Called by the thread that makes the rounds, so that it gets a CPU as soon as it wakes. */
void pace_prepare_thread(struct pace *pace);
