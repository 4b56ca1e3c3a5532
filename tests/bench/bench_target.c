/*
 * What the monitors are run on: bench_target asleep|waking|churn THREADS.
 * One thread computes in short, equal pieces, and adds up what its clock shows beyond their usual length. For each line
 * of input, the program prints the elapsed and the lost seconds so far, and that thread's tid.
 * The other threads sleep, or wake once a second. With churn, they all keep making threads and processes.
 */
#include "tests/workloads/burn.h"

#include <math.h>
#include <pthread.h>
#include <spawn.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define PIECE_STEPS 4000
/* An interrupt takes longer than this, and a change of clock speed makes less difference. */
#define GAP_SECONDS 1e-6
#define SMALL_STACK_BYTES (128 << 10)

static _Atomic double lost_seconds;
static atomic_int hot_tid;

static void *hot_function(void *unused)
{
	double before = seconds_on(CLOCK_MONOTONIC), usual = INFINITY, lost = 0;

	hot_tid = gettid();
	for (;;) {
		burn_steps(PIECE_STEPS);
		double now = seconds_on(CLOCK_MONOTONIC), extra = now - before - usual;

		if (extra > GAP_SECONDS)
			atomic_store_explicit(&lost_seconds, lost += extra, memory_order_relaxed);
		/* It follows the clock speed: down at once, and up by steps too small for a gap to matter. */
		usual = extra < 0 ? now - before : usual + fmin(extra, GAP_SECONDS) / 16;
		before = now;
	}
	return unused;
}

static void *asleep(void *unused)
{
	pause();
	return unused;
}

static void *waking(void *unused)
{
	for (usleep(gettid() % 1000 * 1000);; sleep(1))
		burn_steps(PIECE_STEPS);
	return unused;
}

static void *brief(void *unused)
{
	burn_seconds(0.003);
	usleep(random() % 200000);
	return unused;
}

static void *churn(void *unused)
{
	for (pthread_t thread;;) {
		char *command[] = {"sh", "-c", "sleep 0.05", NULL};
		pid_t child;

		if (!pthread_create(&thread, NULL, brief, NULL))
			pthread_join(thread, NULL);
		if (!posix_spawnp(&child, command[0], NULL, NULL, command, environ))
			waitpid(child, NULL, 0);
	}
	return unused;
}

int main(int count, char **words)
{
	pthread_attr_t small;
	pthread_t thread;

	if (count != 3)
		return 2;
	void *(*others)(void *) = !strcmp(words[1], "churn") ? churn : !strcmp(words[1], "waking") ? waking : asleep;
	pthread_attr_init(&small);
	pthread_attr_setstacksize(&small, SMALL_STACK_BYTES);
	for (long left = strtol(words[2], NULL, 10) - 1; left > 0; left--)
		if (pthread_create(&thread, &small, left == 1 && others != churn ? hot_function : others, NULL))
			return 1;
	for (int key; (key = getchar()) != EOF; fflush(stdout))
		if (key == '\n')
			printf("%.9f %.9f %d\n", seconds_on(CLOCK_MONOTONIC), atomic_load(&lost_seconds),
			       atomic_load(&hot_tid));
	return 0;
}
