/* Keeps the readings of every thread and process of the target up to date. */
#pragma once

#include "collectors/tasks/memory_use.h"
#include "collectors/tasks/processes.h"

struct tasks {
	struct processes processes;
	struct map by_tid;  /* struct task; one that has ended stays until it has been reported */
	struct map wakeful; /* pid_t: the threads that every scan reads */
	bool has_schedstat;
	unsigned scans;
	double started, scanned, scanned_before; /* clock_now() */
	double reported_total[USAGE_COUNT];
	double seen_run, seen_switches; /* summed over all readings of threads */
	/* Peaks since the last interval. */
	double active_threads, locked_bytes;
	struct memory_use peak_memory;
};

bool tasks_init(struct tasks *tasks);
void tasks_deinit(struct tasks *tasks);

void tasks_scan(struct tasks *tasks, enum scan_depth depth);
struct task *tasks_find(const struct tasks *tasks, pid_t tid);
/* For a thread that came and went between two scans, but left its figures elsewhere. */
struct task *tasks_add_ended(struct tasks *tasks, struct thread_id id);
void tasks_drop_process(struct tasks *tasks, pid_t pid); /* that is no part of the target after all */

/* Begins a collector's own record of a thread, in a map by tid. */
struct thread_note {
	pid_t tid;
	bool absent; /* from the tasks, at the last sweep */
};

/* Removes the notes on threads that have ended. Call it once an interval. */
void tasks_sweep_notes(const struct tasks *tasks, struct map *notes);

/* Adds to each ended thread what its samples say of its last stretch. */
void tasks_complete_readings(struct tasks *tasks);
/* Adds the threads' rows, but for CPU and waiting times, which other collectors split up. */
void tasks_report(const struct tasks *tasks, struct profile *interval);
/* Forgets the threads that have ended, and starts the next interval. */
void tasks_end_interval(struct tasks *tasks);
