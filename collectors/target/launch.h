/* A command that is forked at once but starts only when pftop is ready, so that its first instruction is measured. */
#pragma once

#include "base/error.h"

#include <signal.h>
#include <sys/resource.h>
#include <sys/types.h>

/* What pftop was started with, and has since changed for itself. */
struct inheritance {
	sigset_t signal_mask;
	struct sigaction on_child;
	struct rlimit files, locked_memory, address_space, data;
	const char *debuginfod_urls; /* NULL if unset */
	pid_t pftop;		     /* its first process, from which the others descend */
	pid_t caller;		     /* that one's parent */
};

struct launch_setup {
	int terminal; /* the parent's own, in whose foreground the command's group is put; or -1 */
	int aside;    /* takes all output; the command then has a session of its own, and dies with pftop; or -1 */
	bool leads_group;
	bool measured;	  /* so it may have libraries preloaded */
	bool takes_locks; /* the parent's record locks */
};

struct launch {
	pid_t pid;     /* 0 once it has been waited for */
	pid_t adopter; /* its parent, if that takes in its orphans; else 0 */
	const char *program;
	int gate;	   /* gives its size; a byte sent lets it start; an errno comes back if it cannot */
	bool exited;	   /* as of launch_look() */
	int stop_signal;   /* likewise; 0 unless it is stopped */
	int key_signal;	   /* once it is reaped, as from job_control_end_run() */
	int timer_segment; /* as in struct timer_offer */
	int wait_status;
	struct rusage usage;
	double start_time, end_time; /* since the epoch */
	double borrowed_bytes;	     /* a peak up to this size may be that of pftop's own copy, before the exec */
};

/* Changes pftop's own limits and environment, and keeps the old ones for commands. */
void inheritance_adapt_own_process(struct inheritance *inheritance);

/* For the command, and for each process between it and pftop. */
pid_t launch_fork(struct launch_setup setup);
bool launch_init(struct launch *launch, char **command, const struct inheritance *inheritance,
		 struct launch_setup setup, struct error *error);
/* A command that was never released ends here. One that runs is left alone. */
void launch_deinit(struct launch *launch);

bool launch_release(struct launch *launch, struct error *error);
/* For exec's errno. Returns false. */
bool launch_explain_failure(const char *program, int cause, struct error *error);
/* Leaves it a zombie, whose figures can still be read. */
bool launch_has_exited(const struct launch *launch);
void launch_look(struct launch *launch); /* likewise; fills in `stop_signal`, `exited` and then `usage` */
bool launch_awaits_terminal(const struct launch *launch); /* it stopped for using that in the background */
void launch_reap(struct launch *launch);
/* Signals its descendants too, except daemons, and wakes the stopped. False if the command was not reached. */
bool launch_end(const struct launch *launch, int signal_number);
int launch_exit_status(const struct launch *launch); /* after launch_reap(), as a shell gives it */
