/*
 * Samples from threads and from all that they go on to create, in time order. An inherited event can have a ring only
 * if it is bound to a CPU, so each followed thread has one event per CPU, and each CPU one ring.
 */
#pragma once

#include "collectors/perf/record.h"

/* What a sample is a sample of. */
enum channel { CHANNEL_TIME, CHANNEL_CYCLES, CHANNEL_INSTRUCTIONS, CHANNEL_COUNT };

/* A count, and the nanoseconds for which it was counting. */
struct stream_total {
	double count, running;
};

struct stream;

/* NULL, with a new sentence for the user in *refusal, where perf events cannot be had. */
struct stream *stream_create(char **refusal);
void stream_destroy(struct stream *stream); /* accepts NULL */

/* Returns false with errno set, and the thread not followed on that channel. */
bool stream_follow(struct stream *stream, enum channel channel, struct perf_event_attr attributes, pid_t tid);
struct stream_total stream_total(const struct stream *stream, enum channel channel);

size_t stream_ring_count(const struct stream *stream);
int stream_descriptor(const struct stream *stream, size_t ring); /* readable when the ring is filling up */
void stream_drain(struct stream *stream, void (*receive)(void *context, const struct record *record), void *context);
