/*
 * A thread on a ring's own CPU, which each record wakes. It takes the CPU in the interrupt that wrote the sample, so it
 * finds the sampled thread as the sample did. It only looks: the ring's reader stays the same.
 */
#pragma once

#include "collectors/perf/record.h"
#include "collectors/perf/ring.h"

#define WATCH_PATIENCE_MS 15

struct sample_watcher {
	/* In the watching thread. `state` is that thread's own, and starts zeroed. */
	void (*look)(void *context, void *state, const struct record *sample);
	void *context;
	size_t state_size;
	/* When no sample has come for WATCH_PATIENCE_MS. Returns whether to be called again before the next. */
	bool (*miss)(void *context, void *state);
	void (*deinit)(void *state);
};

struct ring_watch;

/* The ring must wake at every record. NULL if no thread can be started on that CPU. */
struct ring_watch *ring_watch_start(const struct ring *ring, int cpu, size_t full_bytes, struct sample_watcher watcher);
void ring_watch_stop(struct ring_watch *watch); /* accepts NULL */
/* Stands in for the ring's: readable once that holds `full_bytes`, until ring_watch_note_drain(). */
int ring_watch_descriptor(const struct ring_watch *watch);
void ring_watch_note_drain(struct ring_watch *watch);
