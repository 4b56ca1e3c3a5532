/* One window of a thread's real execution: stop it, let it run for a moment, stop it again. */
#pragma once

#include "collectors/replay/protocol.h"
#include "collectors/replay/x86_64/interpreter/interpreter.h"
#include "collectors/replay/x86_64/watchdog.h"

enum window_ending { END_BY_TIMER, END_BY_SYSTEM_CALL, END_BY_INTERRUPT };

struct probe_request {
	pid_t pid, tid;
	int signal_number; /* 0 to use PTRACE_INTERRUPT, which can disturb a system call */
	double longest;	   /* CPU seconds */
	const struct watchdog *watchdog;
	/* Each may be NULL. They run while the thread is stopped, once its registers are in the probe. The first may
	 * ask for a shorter window. */
	double (*at_start)(void *context);
	void (*at_end)(void *context);
	void *context;
};

struct probe {
	enum attempt_outcome outcome; /* ATTEMPT_VERIFIED if there is a window to interpret */
	int error_number;
	double paused; /* seconds, whatever the outcome */
	unsigned stops;

	int cpu; /* at the first stop */
	struct machine_state start, end;
	enum window_ending ending;
	double cpu_seconds; /* with the kernel's work for the stops */
	uint64_t page_faults;
	double off_cpu;	 /* from the first stop to the end */
	bool had_waited; /* for its CPU until just before the first stop */
	bool migrated;	 /* it resumed on another CPU */

	/* A sample that did not stop the thread, taken once its caches had had some time to recover. */
	bool has_midpoint;
	struct waypoint midpoint;
	double midpoint_seconds;
	uint64_t midpoint_faults;
};

/* SIGCHLD must be blocked. On return the thread is no longer traced. */
void probe_run(const struct probe_request *request, struct probe *probe);
