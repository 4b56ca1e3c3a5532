/* The target's processes and threads, as last read from /proc. Plain data that the other collectors read. */
#pragma once

#include "model/profile.h"
#include "procfs/thread_stat.h"

/* What the kernel adds up for a process and the children that it has waited for. */
enum usage { USAGE_CPU_TIME, USAGE_SYSTEM_TIME, USAGE_FAULTS, USAGE_MAJOR_FAULTS, USAGE_COUNT };

/* Reading a process's totals costs the kernel a walk over its threads, so a light scan spares those with many. */
enum scan_depth { SCAN_LIGHT, SCAN_THOROUGH };
#define MANY_THREADS 100

struct task_reading {
	double at; /* clock_now() */
	double run, system, wait;
	double switches, faults, major_faults;
};

struct process {
	pid_t pid, parent;
	unsigned long long began; /* clock ticks since boot: with the pid, its identity */
	bool ended, gone;	  /* a zombie; no longer even that */
	bool active;		  /* it is new, or may have run between the last two scans */
	bool glanced_at;	  /* the last scan left own[] as it was */
	bool main_thread_seen;
	int threads;
	double cpus_in_use; /* between its last two readings, rounded up */
	/* As of the last listing of its threads: how many there were, and its CPU time that was not theirs. */
	int listed_threads;
	double unlisted_time;
	double threads_time; /* the sum of their last readings */
	bool listed;	     /* in this scan */
	pid_t live_tid;	     /* 0 if none was found */
	double own[USAGE_COUNT], children[USAGE_COUNT];
	/* Counted while its children lived, and about to turn up again in children[]. */
	double expected[USAGE_COUNT];
	double at_stake; /* the most that those children can have run since their last readings */
	double resident_bytes, anonymous_bytes, peak_bytes, locked_bytes;
	bool forked;		/* and has not called exec since */
	double inherited_bytes; /* the most that it can still share with its parent; 0 until known */
};

/* How much of a row's CPU time has gone into intervals, and as what. */
struct time_book {
	double cpu, system, sampled;
	double kernel_system; /* the kernel's own figure, which system follows as far as the samples allow */
};

struct task {
	struct thread_id id;
	char name[64];
	int last_cpu;
	bool ended, wakeful;
	bool born_in_run;
	double sampled_since_reading; /* seconds: all that is known of its last stretch, if it ends */
	double recent_user_share;     /* between the last two scans */
	struct task_reading reported_up_to, latest;
	struct time_book book;
	double run_as_read; /* latest.run, before other collectors added to it */
	double stat_read_at, run_at_stat;
	unsigned new_until_scan, seen_in_scan;
	double last_ran; /* when it was last found to have */
	double found_at, short_slices_until, unsettled_until;
	double run_in_short_slices; /* lately, less that in long ones */
};

/* How a quantity grew since the last interval. */
#define TASK_GROWTH(task, field) ((task)->latest.field - (task)->reported_up_to.field)

/* A thread's files vanish with it, so only its samples tell what it ran after its last reading. */
static inline bool task_ends_with_samples(const struct task *task)
{
	return task->ended && task->sampled_since_reading > 0;
}
