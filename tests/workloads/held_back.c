/*
 * Two busy threads and a sleeping one, which start when a line comes. Each busy thread prints its name, the time that
 * it lost in gaps as long as a quota's, and all the time that it did not run. Usage: held_back SECONDS
 */
#include "tests/workloads/burn.h"

#include <pthread.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A 40% quota holds a thread for 60 ms or more of each period; other programs keep it waiting for a few. */
#define LONG_GAP 0.025

static double duration;

__attribute__((noinline)) static double busy_work(double start)
{
	double long_gaps = 0;

	for (double before = start; before < start + duration;) {
		burn_steps(20000);
		double now = seconds_on(CLOCK_MONOTONIC);
		long_gaps += now - before > LONG_GAP ? now - before : 0;
		before = now;
	}
	return long_gaps;
}

static void *busy_thread(void *name)
{
	prctl(PR_SET_NAME, name);
	double start = seconds_on(CLOCK_MONOTONIC), long_gaps = busy_work(start);
	printf("%s %f %f\n", (char *)name, long_gaps,
	       seconds_on(CLOCK_MONOTONIC) - start - seconds_on(CLOCK_THREAD_CPUTIME_ID));
	return NULL;
}

static void *sleeping_thread(void *unused)
{
	prctl(PR_SET_NAME, "sleeper");
	pause();
	return unused;
}

int main(int argc, char **argv)
{
	pthread_t sleeper, first, second;

	duration = argc > 1 ? strtod(argv[1], NULL) : 4;
	pthread_create(&sleeper, NULL, sleeping_thread, NULL);
	usleep(50000);
	puts("ready");
	fflush(stdout);
	getchar();
	pthread_create(&first, NULL, busy_thread, "first");
	pthread_create(&second, NULL, busy_thread, "second");
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	fflush(stdout);
	getchar();
	return 0;
}
