/*
 * Cycles and instructions from a PMU. The total is read from inherited events and each thread from a group of its own.
 * Each event is also sampled on its own overflow, which shares a thread's count among its functions.
 */
#pragma once

#include "collectors/samples.h"
#include "collectors/tasks/tasks.h"

enum counter { COUNTER_CYCLES, COUNTER_INSTRUCTIONS, COUNTER_COUNT };

/* Zeroed is valid, and counts nothing. */
struct counters {
	bool present, from_exec;
	double frequency;
	struct perf_event_attr events[COUNTER_COUNT];
	struct map groups; /* by tid */
	struct stream_total reported[CHANNEL_COUNT];
};

/* Leaves `present` false unless the events open and advance. */
void counters_init(struct counters *counters, double frequency, bool from_exec);
void counters_deinit(struct counters *counters);

/* For a thread that was there at the start; those that it creates inherit. */
void counters_follow(struct counters *counters, struct stream *stream, pid_t tid);
/* Gives each new thread its group. */
void counters_scan(struct counters *counters, const struct tasks *tasks);
/* The interval must have its CPU times. */
void counters_report(struct counters *counters, const struct stream *stream, const struct tasks *tasks,
		     const struct samples *samples, struct profile *interval);
