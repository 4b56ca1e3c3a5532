#pragma once

#include <stdint.h>

/* From Linux 6.12, a thread that wakes preempts one that has a longer slice, unless it is in debt. */
#define SHORTEST_SLICE 100000 /* nanoseconds */

/* For the calling thread, unless it has a real-time or idle policy. A slice of 0 is the kernel's choice. */
void ask_for_slice(uint32_t policy, uint64_t nanoseconds);
