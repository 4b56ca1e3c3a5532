/* The process that started pftop, which the command takes its own parent for. */
#pragma once

#include "collectors/target/launch.h"

#include <sys/signalfd.h>

/*
 * For a signal that was sent to the command's parent alone. If the command sent it, as `kill $PPID` does, passes it on
 * to the caller and returns true. `value` is NULL unless it was queued.
 */
bool caller_takes(const struct inheritance *inheritance, pid_t command, int number, pid_t sender,
		  const union sigval *value);

/* For a parent that is not pftop's first process, and has blocked all signals. */
int caller_open_signals(void);
/* Reads them up to the next that is not the caller's, and gives that. False if there is none. */
bool caller_sift_signals(int signals, const struct inheritance *inheritance, pid_t command,
			 struct signalfd_siginfo *caught);
