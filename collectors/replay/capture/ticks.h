/* The scheduler's ticks: when each CPU has them, and whom they charge. Times are nanoseconds of CLOCK_MONOTONIC. */
#pragma once

#include "base/map.h"

#include <stdint.h>
#include <sys/types.h>

/* Zeroed knows nothing; map_clear() of the phases releases it. */
struct ticks {
	struct map phases;		/* by CPU, since skew_tick sets them apart */
	uint64_t no_waits, brief_waits; /* of the tracer, from a tick to its CPU */
	double quickest_reading;	/* of a thread's schedstat, in seconds */
};

enum tick_timing { TICK_KNOWN, TICK_UNKNOWN, TICK_ABSENT };

/* Of the caller's CPU, which must be busy. Finding them takes a few ticks, once. */
enum tick_timing ticks_find(struct ticks *ticks);
/* Sleeps until the interrupt of the next one. Returns its time by clock_now(), or 0 if it woke early or late. */
double ticks_await(struct ticks *ticks);

/* What ticks have charged to all threads of a process. */
struct tick_charges {
	int64_t user, system;
};

/* Another CPU's tick can come during a reading. It then makes the system time seem to have grown, never the reverse. */
struct tick_charges tick_charges_before(pid_t pid);
struct tick_charges tick_charges_after(pid_t pid);
int64_t tick_charges_own(void); /* of both kinds, to the calling thread */
