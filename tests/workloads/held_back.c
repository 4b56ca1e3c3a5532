/*
 * Two busy threads and a sleeping one, which start when a line comes. Each busy thread prints its name, the time that
 * it lost in gaps as long as a quota's, and all the time that it did not run. Usage: held_back SECONDS
 */
#include "tests/workloads/burn.h"

#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <unistd.h>

/* A 40% quota holds a thread for 60 ms or more of each period; other programs keep it waiting for a few. */
#define LONG_GAP 0.025

static double duration;

/* Threads on one CPU share one of these, so that a thread's wait for the other does not pass for part of a long gap. */
struct progress {
	_Atomic double latest, long_gaps;
};

struct busy {
	const char *name;
	struct progress *progress;
};

__attribute__((noinline)) static void busy_work(double start, struct progress *progress)
{
	for (double now = start; now < start + duration;) {
		burn_steps(20000);
		now = seconds_on(CLOCK_MONOTONIC);
		double before = atomic_exchange(&progress->latest, now);
		if (before > 0 && now - before > LONG_GAP)
			progress->long_gaps = progress->long_gaps + now - before;
	}
}

static void *busy_thread(void *argument)
{
	const struct busy *busy = argument;

	prctl(PR_SET_NAME, busy->name);
	double start = seconds_on(CLOCK_MONOTONIC);
	busy_work(start, busy->progress);
	printf("%s %f %f\n", busy->name, (double)busy->progress->long_gaps,
	       seconds_on(CLOCK_MONOTONIC) - start - seconds_on(CLOCK_THREAD_CPUTIME_ID));
	return NULL;
}

static void *sleeping_thread(void *unused)
{
	prctl(PR_SET_NAME, "sleeper");
	pause();
	return unused;
}

static void await_line(void)
{
	fflush(stdout);
	for (int byte = 0; byte != '\n' && byte != EOF;)
		byte = getchar();
}

int main(int argc, char **argv)
{
	pthread_t sleeper, first, second;
	struct progress progress[2] = {0};
	cpu_set_t cpus;

	duration = argc > 1 ? strtod(argv[1], NULL) : 4;
	pthread_create(&sleeper, NULL, sleeping_thread, NULL);
	usleep(50000);
	puts("ready");
	await_line();
	sched_getaffinity(0, sizeof(cpus), &cpus);
	struct busy busy[] = {{"first", &progress[0]}, {"second", &progress[CPU_COUNT(&cpus) > 1]}};
	pthread_create(&first, NULL, busy_thread, &busy[0]);
	pthread_create(&second, NULL, busy_thread, &busy[1]);
	pthread_join(first, NULL);
	pthread_join(second, NULL);
	await_line();
	return 0;
}
