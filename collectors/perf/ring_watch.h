/*
 * A thread on a ring's own CPU, which each record wakes. It takes the CPU in the interrupt that wrote the sample, so it
 * finds the sampled thread as the sample did. It only looks: the ring's reader stays the same.
 */
#pragma once

#include "collectors/perf/record.h"
#include "collectors/perf/ring.h"

/* The two calls return the seconds for which to wait for the next sample, or infinity. */
struct sample_watcher {
	/* In the watching thread. `state` is that thread's own, and starts zeroed. */
	double (*look)(void *context, void *state, const struct record *sample);
	void *context;
	size_t state_size;
	double (*miss)(void *context, void *state); /* when none has come in that time */
	void (*deinit)(void *state);
};

struct ring_watch;

/* The ring must wake at every record. NULL if no thread can be started on that CPU. */
struct ring_watch *ring_watch_start(const struct ring *ring, int cpu, size_t full_bytes, struct sample_watcher watcher);
void ring_watch_stop(struct ring_watch *watch); /* accepts NULL */
/* Stands in for the ring's: readable once that holds `full_bytes`, until ring_watch_note_drain(). */
int ring_watch_descriptor(const struct ring_watch *watch);
void ring_watch_note_drain(struct ring_watch *watch);
