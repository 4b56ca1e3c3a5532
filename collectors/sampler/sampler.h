/*
 * Samples of where the target's threads run. They come from perf events, with records of forks and mappings. Where
 * those are refused, they come from the timer in a preloaded library, and for threads without that from stops.
 */
#pragma once

#include "collectors/sampler/fallback.h"
#include "collectors/sampler/samples.h"
#include "collectors/sampler/timer_rest.h"
#include "collectors/sampler/unwaited.h"
#include "collectors/stacks/stack_sampler.h"

#define SAMPLER_ATTACH_SCANS 3

struct sampler_options {
	double frequency;
	bool from_exec;	 /* the target is a command that has yet to start */
	bool open_ended; /* processes that inherited nothing may join the target at any time */
	bool keeps_rate; /* the user chose it */
	bool with_stops; /* replay is to run */
};

struct sampler {
	struct sampler_options options;
	double period;	       /* in nanoseconds; near that of options.frequency */
	struct stream *stream; /* NULL where perf events are refused */
	char *refusal;
	bool refused; /* rather than short of memory */
	struct address_spaces *spaces;
	struct samples samples;
	struct stack_sampler stacks;
	struct timer_rest rest;
	struct map covered; /* struct thread_note; while attaching, the threads that have events */
	struct map forkers;
	struct unwaited unwaited;
	double births; /* of threads and processes, in this interval */
	unsigned followed, left_out;
	int left_out_because; /* an errno */
	double lost_records;
	bool lost_lately; /* in this interval */
	struct fallback fallback;
};

void sampler_init(struct sampler *sampler, struct sampler_options options);
void sampler_deinit(struct sampler *sampler);
/* For a command that has yet to start, with the id of its timer_offer. */
void sampler_take_timer(struct sampler *sampler, int segment_id);

/*
 * Follows the threads that were there before pftop. Call it after each of the first SAMPLER_ATTACH_SCANS scans: one
 * created in the meantime has inherited events only if its parent already had them. If open-ended, after every scan.
 */
void sampler_attach(struct sampler *sampler, struct tasks *tasks, void (*followed)(void *context, pid_t tid),
		    void *context);
/* Before a scan: makes up for the records that a CPU with no ring has missed. */
void sampler_watch_cpus(struct sampler *sampler, struct tasks *tasks);
/* Suits the timers to what the last scan found. */
void sampler_adapt(struct sampler *sampler, const struct tasks *tasks);
/* The clock_now() time by which to drain, unless a ring asks for it sooner. */
double sampler_deadline(const struct sampler *sampler);
/* Takes in the records, and tells `tasks` of new processes. */
void sampler_drain(struct sampler *sampler, struct tasks *tasks);
/*
 * Books a sample that was taken at a stop, for functions and callers alike, and reads its process's mappings as needed.
 * It is dropped if perf events or the timer sample that thread.
 */
void sampler_add_stop(struct sampler *sampler, struct tasks *tasks, const struct plain_sample *sample);
/*
 * Whether perf events or the timer sample the thread. That goes by thread, and can change from scan to scan: it is
 * false for one that has run for a while with no tick, as after an exec of a static program.
 */
bool sampler_covers(const struct sampler *sampler, const struct task *task);
/* Whether every new process is sure to show up in a record. */
bool sampler_sees_every_fork(const struct sampler *sampler);
/* Gives the samples of threads that were never read to the row of the other threads. */
void sampler_disown_unknown_threads(struct sampler *sampler, const struct tasks *tasks);
/* Adds to the tasks' total what the kernel has not kept. */
void sampler_recover_time(struct sampler *sampler, struct tasks *tasks, bool last);
/* Once the interval has its CPU times: says how far brief threads and processes put them in doubt. */
void sampler_qualify_times(struct sampler *sampler, struct profile *interval);
/* Adds the rate, and notes on what is missing. */
void sampler_report(struct sampler *sampler, const struct tasks *tasks, struct profile *interval);
void sampler_end_interval(struct sampler *sampler);
