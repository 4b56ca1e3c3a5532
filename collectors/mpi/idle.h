/*
 * Splits a call's time into transfer and idle time from its length and size alone. Asking the other ranks when they
 * arrived would add messages, which a rank that runs without this layer would never answer.
 */
#pragma once

#include "collectors/mpi/call.h"

/* The quickest call from one site since its size last changed. Zeroed knows none. */
struct pace {
	uint64_t bytes, nanoseconds;
};

#define NEVER_IDLE UINT64_MAX

/* The nanoseconds that a call may take without waiting for anyone; the rest of `duration` is idle. */
uint64_t transfer_allowance(struct pace *pace, struct outcome outcome, uint64_t duration);
