/*
 * Samples from threads and from all that they go on to create, in time order. An inherited event can have a ring only
 * if it is bound to a CPU, so each followed thread has one event per CPU, and each CPU in use one ring.
 */
#pragma once

#include "collectors/perf/record.h"
#include "collectors/perf/ring_watch.h"
#include "model/profile.h"
#include "procfs/cpu_list.h"

#include <limits.h>

/* A channel says which event a sample or a total is of. Counters take the numbers after this one. */
#define CHANNEL_TIME 0
/* Its samples are large, so they have rings of their own, where they cannot crowd out other records. */
#define CHANNEL_STACK UINT_MAX
/* Gives the samples of time where it must be able to stop while CHANNEL_TIME goes on with totals and other records. */
#define CHANNEL_QUICK_TIMER (UINT_MAX - 1)

/* Page faults in user mode. New threads do not inherit it. */
#define CHANNEL_FAULTS (UINT_MAX - 2)

#define NO_PERF_EVENTS "perf events are not available"

/* A group of events, on channels that follow one another. */
struct stream_request {
	unsigned channel;
	const struct perf_event_attr *events;
	size_t count;
	const struct cpu_list *cpus; /* NULL for all */
};

struct stream_total {
	double count;
	double running; /* the seconds for which it was counting */
};

struct stream;

/*
 * NULL, with a new sentence for the user in *refusal, where perf events cannot be had. `root` is put before /proc and
 * /sys, and is "" but in tests.
 */
struct stream *stream_create(const char *root, char **refusal);
void stream_destroy(struct stream *stream); /* accepts NULL */

/* Readies CHANNEL_STACK. Returns how many bytes of stack a sample may ask for: 0 if no more memory can be locked. */
size_t stream_open_stack_rings(struct stream *stream);
/* Between drains. A zeroed watcher ends the watch. A change loses the stacks of some milliseconds. */
void stream_watch_stacks(struct stream *stream, struct sample_watcher watcher);

/* Returns false with errno set, and the thread not followed on those channels. */
bool stream_follow(struct stream *stream, struct stream_request request, pid_t tid);
/* For the followed threads and all that they have created. */
void stream_set_enabled(const struct stream *stream, unsigned channel, bool enabled);
void stream_unfollow(struct stream *stream, unsigned channel, size_t count);
/* Frees the descriptors of threads that have ended with all that they created. Their counts stay in the totals. */
void stream_close_finished(struct stream *stream);
struct stream_total stream_total(const struct stream *stream, unsigned channel, const struct cpu_list *cpus);

/* Call it often, after a drain. Returns whether records may have been missed, as the target ran where no ring was. */
bool stream_watch_cpus(struct stream *stream);
/* Whether each online CPU has the stream's events, and is among `cpus` unless that is NULL. */
bool stream_covers_machine(const struct stream *stream, const struct cpu_list *cpus);
void stream_explain_cpus(const struct stream *stream, struct profile *interval);

size_t stream_cpu_count(const struct stream *stream);
size_t stream_ring_count(const struct stream *stream);
int stream_descriptor(const struct stream *stream, size_t ring); /* readable when the ring is filling up */
/* A record is valid only during the call that receives it. */
void stream_drain(struct stream *stream, void (*receive)(void *context, const struct record *record), void *context);
