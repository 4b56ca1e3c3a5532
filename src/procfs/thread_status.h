/* A thread's status file. /proc/TID serves for any thread, so a caller that knows one id gives it twice. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

#define STATUS_GROUP_LIMIT 32

struct thread_status {
	bool runnable, uninterruptible, seccomp_filtered;
	pid_t process, parent, tracer;
	pid_t innermost_id; /* the one that it knows itself by, in a container */
	unsigned id_count;  /* one for /proc's own PID namespace, and one for each below that down to the thread's */
	uid_t user;	    /* the real ids, which a setuid program leaves alone */
	gid_t group, groups[STATUS_GROUP_LIMIT];
	size_t group_count;
	/* NaN for a kernel thread, or one that has exited. */
	double resident_bytes, anonymous_bytes, peak_bytes, locked_bytes, swapped_bytes, virtual_bytes, data_bytes;
	double sleeps;
	unsigned threads;
	unsigned seccomp_filters;				   /* before Linux 5.9, the seccomp mode */
	uint64_t blocked_signals, ignored_signals, caught_signals; /* signal 1 is bit 0 */
	uint64_t capabilities;					   /* in effect */
};

/* Each gives false if the thread has gone, and then its ids are 0 and its numbers NaN. */
bool thread_status_parse(struct thread_status *status, const char *text);
bool thread_status_read(struct thread_status *status, pid_t pid, pid_t tid);
bool thread_status_read_own(struct thread_status *status);

bool process_is_capable(int capability); /* this one */
