/* One interval's samples, named and classified as they arrive, since the mappings may have changed by its end. */
#pragma once

#include "collectors/isa/isa.h"
#include "collectors/perf/stream.h"
#include "collectors/sampler/sampled_time.h"
#include "collectors/stacks/own_code.h"
#include "loops/finder.h"

#define LATEST_SAMPLES 256

/* One thread's timer samples at one instruction. */
struct hit {
	uint64_t address;
	struct location location;
	struct sample_class class;
	const struct machine_loop *loop; /* or NULL */
	double samples, seconds;
	double bias_bound; /* of the seconds, in brief threads */
};

struct thread_samples {
	pid_t tid;
	struct map hits; /* struct hit */
	double seconds;
};

/* One thread's samples of one counter in one loop of a function, or outside its loops. */
struct overflow {
	pid_t tid;
	const struct symbol *symbol;
	const struct machine_loop *loop;
	double samples, events;
};

struct channel_samples {
	struct map overflows; /* struct overflow */
	double events;
};

/* Zeroed is empty. */
struct samples {
	struct sample_filter filter;
	struct map by_tid;			    /* struct thread_samples */
	struct map by_channel;			    /* struct channel_samples */
	struct map classes;			    /* of the instructions met so far; outlasts the interval */
	struct loop_finder loops;		    /* likewise */
	struct sampled_time latest[LATEST_SAMPLES]; /* a ring */
	size_t latest_count;			    /* since they were last taken, with those that were overwritten */
	bool some_from_stops;			    /* of replay, in this interval or an earlier one */
};

void samples_deinit(struct samples *samples);
/* Gives the hit of a timer sample, and NULL for a counter's. */
const struct hit *samples_add(struct samples *samples, struct address_spaces *spaces, struct own_code *own,
			      const struct record *record);
/* With no site. */
struct sampled_time hit_time(const struct hit *hit, struct thread_id thread, double seconds);
/* Those since the last call, or the last of them. Their threads have no generation. Free the items. */
struct latest_samples samples_take_latest(struct samples *samples);
/* Books so many of a thread's samples at an address as spinning, under another symbol. */
void samples_move_to_wait(struct samples *samples, pid_t tid, uint64_t address, const struct symbol *from,
			  const struct symbol *to, double number);
void samples_rename_overflows(struct samples *samples,
			      const struct symbol *(*rename)(const void *context, const struct symbol *symbol),
			      const void *context);
/* Moves a thread's timer samples to tid 0, which stands for the threads that have no row of their own. */
void samples_disown(struct samples *samples, struct thread_samples *thread);
const struct thread_samples *samples_of(const struct samples *samples, pid_t tid);		   /* never NULL */
const struct channel_samples *samples_on_channel(const struct samples *samples, unsigned channel); /* never NULL */
/* Of all threads' time in this interval. */
double samples_share_in(const struct samples *samples, const char *name, const char *module);
void samples_end_interval(struct samples *samples);
