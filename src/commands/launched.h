/* A launched command as pftop's first process sees it: that one gets its signals, and must give its exit status. */
#pragma once

#include "collectors/target/terminal_keeper.h"
#include "commands/signals.h"

#include <termios.h>

struct launched {
	struct launcher launcher;
	struct keeper keeper; /* only behind the screen */
	bool had_ctrl_c;
	enum { STOP_NOT_ASKED, STOP_ASKED_OF_COMMAND, STOP_ASKED_BETWEEN_RUNS } stop; /* by SIGTSTP, until continued */
	bool has_terminal; /* itself, in the foreground, and with these modes at first */
	struct termios first_modes;
};

#define LAUNCHED_NONE ((struct launched){.launcher = LAUNCHER_NONE, .keeper = KEEPER_NONE})

/* Once the launcher has been told what to launch. */
bool launched_prepare(struct launched *launched, bool behind_screen, struct error *error);
void launched_deinit(struct launched *launched);

/* Sees to it that the command gets the signal once, as it would have without pftop. False if it was the caller's. */
bool launched_pass_on(struct launched *launched, struct caught_signal caught);
/* A shell goes on with its loop or script unless pftop then dies of that too. */
bool launched_died_of_ctrl_c(const struct launched *launched);
/* Whether the command has stopped, as of the last SIGCHLD, and still is; or Ctrl-Z came when there was none. */
bool launched_is_stopped(struct launched *launched);
/* Stops pftop's first process as the command has stopped, until either of them is continued. */
void launched_stop_job(struct launched *launched);
/* Calls `stop` with the terminal fit for a shell. */
void launched_suspend(struct launched *launched, void (*stop)(struct launched *launched));
/* Leaves the terminal to the command, and returns when that has ended and been reaped. */
void launched_wait(struct launched *launched, int signals);
