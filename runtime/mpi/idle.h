/*
 * Splits a call's time into transfer and idle time by watching this rank alone. Asking the other ranks when they
 * arrived would add messages, which a rank that runs without this layer would never answer.
 */
#pragma once

#include "runtime/mpi/call.h"

#include <sys/param.h>

#define NEVER_IDLE UINT64_MAX
#define NANOSECONDS_PER_BYTE 1

/* Nanoseconds for the fields of these names in struct mpi_site_record. */
struct spent {
	uint64_t time, idle, unsure, bias_bound;
};

/* Of a call under way, in nanoseconds. */
struct timing {
	uint64_t entered, last_poll;
	unsigned stride, to_skip; /* iterations between looks at the clock, which can cost more than an iteration */
	uint64_t polling; /* in iterations of the library's waiting loop that were too short to have moved much */
};

/* The quickest call from one site since its size last changed. Zeroed knows none. */
struct pace {
	uint64_t bytes, nanoseconds;
};

/* All that timing_note_poll() does in most iterations. False if this one needs the rest. */
static inline bool timing_skip_poll(struct timing *timing)
{
	if (!timing->to_skip)
		return false;
	timing->to_skip--;
	return true;
}

void timing_note_poll(struct timing *timing, uint64_t (*clock)(void));
/* The nanoseconds that a call is allowed for moving data; the rest of `duration` is idle. */
uint64_t transfer_allowance(struct pace *pace, struct outcome outcome, uint64_t duration, uint64_t polling);

/* Inline, as returning it through memory stalls the processor. */
static inline struct spent spent_in_call(uint64_t duration, uint64_t allowance)
{
	uint64_t transfer = MIN(duration, allowance);

	return (struct spent){duration, duration - transfer, allowance == NEVER_IDLE ? 0 : transfer, 0};
}
