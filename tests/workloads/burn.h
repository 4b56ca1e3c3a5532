/* For workloads: functions that use a known amount of CPU time, and the kernel's own total to compare with. */
#pragma once

#include <stdio.h>
#include <sys/resource.h>
#include <time.h>

/* The time of these three is their caller's, under -finstrument-functions too. */
__attribute__((no_instrument_function)) static inline double seconds_on(clockid_t clock)
{
	struct timespec now;

	clock_gettime(clock, &now);
	return now.tv_sec + now.tv_nsec * 1e-9;
}

static inline __attribute__((always_inline, no_instrument_function)) void burn_steps(long steps)
{
	for (unsigned long x = 1; steps > 0; steps--) {
		x = x * 3 + 1;
		__asm__ volatile("" : "+r"(x));
	}
}

static inline __attribute__((always_inline, no_instrument_function)) void burn_seconds(double seconds)
{
	for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + seconds; seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
		burn_steps(300000);
}

#define BURNER(name)                                                                                                   \
	__attribute__((noinline)) static void name(double seconds)                                                     \
	{                                                                                                              \
		burn_seconds(seconds);                                                                                 \
		__asm__ volatile("" : : "r"(#name)); /* or identical functions are merged */                           \
	}

/* Prints the user and system time of this process and the children that it has waited for. */
static inline void print_rusage(void)
{
	struct rusage self, children;

	getrusage(RUSAGE_SELF, &self);
	getrusage(RUSAGE_CHILDREN, &children);
	printf("%f %f\n",
	       self.ru_utime.tv_sec + children.ru_utime.tv_sec +
		       (self.ru_utime.tv_usec + children.ru_utime.tv_usec) * 1e-6,
	       self.ru_stime.tv_sec + children.ru_stime.tv_sec +
		       (self.ru_stime.tv_usec + children.ru_stime.tv_usec) * 1e-6);
}
