/* The helper's work: probe a thread, interpret the window, report it, and wait until the budget allows another. */
#pragma once

#include "collectors/replay/schedule.h"
#include "collectors/replay/x86_64/calibration.h"
#include "collectors/replay/x86_64/deputy.h"
#include "collectors/replay/x86_64/subjects.h"

#include <sched.h>

struct worker {
	int socket;
	bool target_is_own;
	cpu_set_t own_cpus;
	struct schedule schedule;
	struct watchdog watchdog;
	struct calibration calibration;
	struct subjects subjects;
	struct snapshot snapshot;
	struct deputy deputy;
};

/* Returns when the socket is closed, or the worker cannot start. Its process must then exit. */
void worker_run(int socket, const struct replay_options *options, bool burst);
