/*
 * The kernel's totals lack a process that nobody in the target waits for, from its last reading on. Its inherited perf
 * events have timed it all the same, up to where it begins to exit.
 */
#pragma once

#include "collectors/perf/stream.h"
#include "collectors/tasks/tasks.h"
#include "procfs/cpu_stat.h"

/* Times are in seconds, over the whole run. */
struct unwaited {
	struct machine_time machine_at_start;
	double births;	  /* of processes since the last scan, which the sampler counts */
	double room;	  /* the most that ended processes can have run unread */
	double exit_time; /* the most that they can have taken to exit */
	bool due;	  /* for a comparison */
	bool suspected, found;
	struct unwaited_time {
		double recovered, doubt;
	} now, reported;
	double cpu_time, unsure; /* as reported: the total, and the error of its user time */
};

/* What the two clocks say at about the same moment. */
struct clock_comparison {
	double by_events, by_kernel;
	double skew;		     /* that comes of reading them one after the other */
	double rounding;	     /* the most that the kernel's lacks only until living parents end */
	struct machine_time machine; /* since the start */
	bool complete;		     /* every thread has had events all along */
};

void unwaited_init(struct unwaited *unwaited);
void unwaited_note_scan(struct unwaited *unwaited, const struct tasks *tasks);
/* Adds the missing time to the processes' total. */
void unwaited_recover(struct unwaited *unwaited, const struct stream *stream, bool complete, struct tasks *tasks,
		      bool last);
void unwaited_compare(struct unwaited *unwaited, struct clock_comparison clocks, bool last);
/* Without perf events there is only a bound. `sampled` is what the timer's samples have added up to. */
void unwaited_bound(struct unwaited *unwaited, double sampled, const struct processes *processes);
/* Adds the errors, once the interval has its CPU times. */
void unwaited_report(struct unwaited *unwaited, struct profile *interval);
