/*
 * Where memory is limited, measuring is left to a child that can end, or be killed, without the command noticing. In a
 * task of a job, that child can also outlive a launcher's SIGKILL to the task's process group, and save its figures.
 * pftop's first process stays small, and does only what launched.h describes.
 */
#pragma once

#include "commands/launched.h"

/* How the child ended. */
enum measurer_fate {
	MEASURER_FINISHED,
	MEASURER_LEFT_COMMAND, /* which is not to be waited for */
	MEASURER_OUT_OF_MEMORY,
	MEASURER_CRASHED,
};

struct supervisor {
	pid_t measurer;		  /* 0 in that child itself */
	int link, reads;	  /* for the child's launcher, and for its reading of the target's memory */
	enum measurer_fate *fate; /* shared by the two */
	int wait_status;
};

/* Returns in both processes, as fork() does. The child's launcher and signals then go through its parent. */
bool supervisor_fork(struct supervisor *supervisor, struct launched *launched, int *signals, bool survives);
/* In the parent: returns when the child has ended. */
enum measurer_fate supervisor_serve(struct supervisor *supervisor, struct launched *launched, int signals);
/* In the child, for launched_suspend(): the parent then stops the job, and continues the child after it. */
void supervisor_await_job(struct launched *launched);
/* In the child, last of all. */
void supervisor_finish(const struct supervisor *supervisor, struct launched *launched, enum measurer_fate fate);
