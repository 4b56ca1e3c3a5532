/* What the helper remembers of the threads and processes that it has probed most recently. */
#pragma once

#include "collectors/replay/schedule.h"
#include "collectors/replay/x86_64/memory_model.h"
#include "collectors/replay/x86_64/odometer.h"
#include "collectors/replay/x86_64/short_windows.h"
#include "collectors/replay/x86_64/slow_start.h"
#include "collectors/replay/x86_64/snapshot.h"
#include "collectors/replay/x86_64/tactics.h"
#include "collectors/replay/x86_64/thread_status.h"
#include "collectors/replay/x86_64/warming.h"

#include <signal.h>

struct subject {
	struct thread_id id;
	double last_used;
	struct tactics tactics;
	struct page_history history;
	struct short_windows short_windows;
	/* Windows that other work disturbed start much more slowly, so they have an estimate of their own. */
	struct slow_start slow_start, disturbed_start;
	struct warming after_image, after_scouting;
	struct odometer odometer;
	struct thread_times first_times, times;
	double user_seconds;
	struct memory_model *memory;

	bool glibc;
	double check_glibc_at;
	double avoid_until[NSIG];
	double sleeps, major_faults, transfers;
	double slept_at, recent_sleeps; /* when it was last found to have slept; a count that fades from then */
	double quiet_since;		/* it has neither slept, read nor written */
};

struct subjects {
	struct machine machine;
	struct map threads;	 /* struct subject */
	struct map interpreters; /* by process */
	double sweep_at;
};

void subjects_init(struct subjects *subjects);
/* Either may forget another subject to make room. The second returns NULL with errno set. */
struct subject *subjects_thread(struct subjects *subjects, struct thread_id id, double now);
struct interpreter *subjects_interpreter(struct subjects *subjects, pid_t pid, double resident_bytes, double now);

/* The thread's user time from some fixed moment. Call it while the thread is stopped. */
double subject_user_seconds(struct subject *subject);
/* Call before each probe. */
void subject_note_sleeps(struct subject *subject, double sleeps, double major_faults, double now);
/* It is short if the thread has slept often lately, since something may be waiting for its answers. */
double subject_longest_pause(const struct subject *subject, double now);
/* A signal number, 0 for PTRACE_INTERRUPT, or -1 if there is no harmless way to stop the thread now. */
int subject_choose_stop(struct subject *subject, const struct thread_status *status, double now);
