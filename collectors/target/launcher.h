/* The steps of a launch, taken by whichever of pftop's processes is the command's parent. */
#pragma once

#include "collectors/target/inherited.h"
#include "collectors/target/job_control.h"
#include "collectors/target/launch.h"
#include "collectors/target/lineage.h"

#include <pthread.h>

enum launch_step {
	LAUNCH_FORK,
	LAUNCH_RELEASE,
	LAUNCH_LOOK, /* for whether it has exited or stopped */
	LAUNCH_REAP,
	LAUNCH_CANCEL, /* one that was never released */
};

struct launcher {
	struct launch launch; /* as of the last step */
	pid_t last_pid;	      /* kept when it has been reaped */
	int parent;	      /* a socket to the process that takes the steps; -1 for this one */
	pthread_mutex_t asking;
	char **command;
	const struct inheritance *inheritance;
	struct launch_setup setup;
	struct job_control job; /* only in pftop's first process */
	int forks, runs;	/* so far, and in all: after the last, the inherited descriptors are released */
	struct spared_descriptors spared;
	enum lineage_kind lineage_kind; /* that each run is to have */
	struct lineage lineage;		/* only in the process that would else be the command's parent */
	int helper; /* a socket to the lineage's helper, from the fork until LAUNCH_REAP or LAUNCH_CANCEL; or -1 */
};

#define LAUNCHER_NONE                                                                                                  \
	{                                                                                                              \
		.launch.gate = -1, .parent = -1, .asking = PTHREAD_MUTEX_INITIALIZER, .setup = {-1, -1},               \
		.job = JOB_CONTROL_NONE, .lineage.link = -1, .helper = -1                                              \
	}

bool launcher_take(struct launcher *launcher, enum launch_step step, struct error *error);
/* For the steps that cannot fail. */
void launcher_do(struct launcher *launcher, enum launch_step step);
bool launcher_has_exited(struct launcher *launcher);
/* For struct parent_inquiry. The only call that another thread may make. */
bool launcher_final_usage(void *launcher, pid_t pid, struct rusage *usage);
/* Takes the step that another process's launcher has sent. False if that process has gone. */
bool launcher_serve(struct launcher *launcher, int client);
