/* The tree of processes being followed, and the kernel's totals for all of it. */
#pragma once

#include "collectors/tasks/task.h"

#include <sys/resource.h>

/* Only its parent can learn to the microsecond what an ended process and its children used. */
struct parent_inquiry {
	bool (*final_usage)(void *context, pid_t pid, struct rusage *usage);
	void *context;
	pid_t adopter; /* that parent, if all its children are the target's; else 0 */
};

struct processes {
	pid_t launched;		      /* the command that pftop started, or 0 */
	struct parent_inquiry parent; /* of that one; zeroed until there is one to ask */
	struct map by_pid;	      /* struct process; a parent comes before its children */
	struct pids_info *reader;
	double started;			/* clock ticks since boot */
	double total[USAGE_COUNT];	/* since then, including processes that came and went unseen */
	double unaccounted;		/* the sum of at_stake, for processes that nobody in the target waited for */
	double scanned_before, scanned; /* clock_now() */
	bool any_gone;			/* at the last scan */
};

bool processes_init(struct processes *processes);
void processes_deinit(struct processes *processes);

struct process *processes_find(const struct processes *processes, pid_t pid);
/* Follows a process, unless it is gone or is pftop itself. What it used before the start is left out. */
struct process *processes_add(struct processes *processes, pid_t pid);
/* Looks through every process on the machine, which is needed only when no perf record tells of a fork. */
void processes_find_descendants(struct processes *processes);
/* Brings the totals up to date, and forgets the processes that are gone. */
void processes_scan(struct processes *processes, enum scan_depth depth);
/* The most CPU time that the total lacks for now, because parents' times for their children are in ticks. */
double processes_rounded_off(const struct processes *processes);

char *process_command_line(pid_t pid); /* a new string, or NULL */
