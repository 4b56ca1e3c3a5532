/* The buffer in which one CPU's perf records arrive. */
#pragma once

#include <linux/perf_event.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct ring {
	int owner; /* an event on pftop itself, so that the ring outlives every thread of the target */
	struct perf_event_mmap_page *control;
	size_t size;		  /* of the data, which follow the control page */
	size_t taken;		  /* bytes that have been read, and not yet released */
	void *unwrapped;	  /* a copy of the one record among those that runs over the end */
	struct ring_watch *watch; /* or NULL */
};

enum ring_status { RING_READY, RING_NO_EVENT, RING_NO_MEMORY };

/* `pages` is a power of two. A failure leaves errno set and nothing to deinit. */
enum ring_status ring_init(struct ring *ring, int cpu, size_t pages, size_t wake_at_bytes);
void ring_deinit(struct ring *ring);
bool ring_is_empty(const struct ring *ring);
/* The oldest record that has not been read, valid until ring_release(); NULL if there is none. */
const struct perf_event_header *ring_next(struct ring *ring);
/* Gives the room of the records that have been read back to the kernel. */
void ring_release(struct ring *ring);
