/* The buffer in which one CPU's perf records arrive. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>

struct ring {
	int owner; /* an event on pftop itself, so that the ring outlives every thread of the target */
	int cpu;
	struct perf_event_mmap_page *control;
	size_t size; /* of the data, which follow the control page */
};

enum ring_status { RING_READY, RING_NO_EVENT, RING_NO_MEMORY };

/* `pages` is a power of two. A failure leaves errno set and nothing to deinit. */
enum ring_status ring_init(struct ring *ring, int cpu, size_t pages);
void ring_deinit(struct ring *ring);
/* Takes the oldest record, as a copy to free; NULL if there is none. */
struct perf_event_header *ring_take(struct ring *ring);
