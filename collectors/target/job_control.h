/*
 * A shell knows pftop's process group as the job. If the command has another, the two must act as one. This is the
 * part that pftop cannot do by passing signals on: it cannot catch SIGKILL or SIGSTOP, and does nothing while stopped.
 */
#pragma once

#include "collectors/target/signal_witness.h"

struct job_control {
	struct witness inside;	/* in pftop's group; it wakes pftop when someone continues the command */
	struct witness outside; /* if the command has a group; it kills or stops that along with pftop's */
	bool shares_session;	/* that group is in pftop's session, has `outside` in it, and takes the terminal */
	bool in_background;	/* when it was last to take it */
	int terminal;
	pid_t command; /* 0 between runs */
};

#define JOB_CONTROL_NONE                                                                                               \
	{                                                                                                              \
		.inside.link = -1, .outside.link = -1, .terminal = -1                                                  \
	}

/* Behind the screen the command has a session of its own. Else only a shell's foreground job leads a group. */
void job_control_init(struct job_control *job, char **command, bool behind_screen);
void job_control_deinit(struct job_control *job);
/* In a fork of pftop. The calls below then do nothing. */
void job_control_forget(struct job_control *job);

/* For a command that is yet to be released. */
void job_control_begin_run(struct job_control *job, pid_t command);
/* Gives SIGINT or SIGQUIT if such a key was pressed and did not reach pftop; else 0. */
int job_control_end_run(struct job_control *job);
/* If the job is in the foreground, as after `fg`, the command's group gets the terminal. False if it has not got it. */
bool job_control_pass_terminal(struct job_control *job);
