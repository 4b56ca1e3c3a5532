/*
 * A thread's stat file, and the list of threads. libproc2 is no use here: it lacks schedstat, gives the main thread the
 * whole process's time, and stops listing threads when one exits.
 */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

struct thread_stat {
	char name[64];
	char state;
	bool forked; /* and has not called exec since */
	double user, system, faults, major_faults;
	struct {
		double user, system, faults, major_faults;
	} children;			/* those that its process has waited for */
	unsigned long long began;	/* clock ticks since boot */
	pid_t parent, foreground_group; /* the latter of its terminal */
	int threads, last_cpu;
	double resident_pages;
	unsigned long long stack_start; /* of the main thread; 0 if that is hidden */
};

bool thread_stat_parse(const char *text, struct thread_stat *stat);
bool thread_read_stat(pid_t pid, pid_t tid, struct thread_stat *stat);
/* The same file, summed over the threads. libproc2 4.0.6 leaks a descriptor each time that it is asked for one pid. */
bool process_read_stat(pid_t pid, struct thread_stat *stat);
/* In nanosecond steps, where /proc has ticks; 0 if the process has gone. */
double process_cpu_clock(pid_t pid);
/* What `began` would be for a thread that is so many seconds old. */
unsigned long long clock_tick_of_birth(double age);
double thread_age(const struct thread_stat *stat); /* in seconds; up to a clock tick too much */
void threads_list(pid_t pid, void (*visit)(void *context, pid_t tid), void *context);
