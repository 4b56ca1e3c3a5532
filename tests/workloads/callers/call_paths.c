/*
 * Spends known CPU times along known paths of calls: call_paths SCENARIO SECONDS.
 * Built without frame pointers; callers.mk also builds it in other ways.
 */
#include "tests/workloads/burn.h"

#include <pthread.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

#define FRAME __attribute__((noinline)) static void
/* After a call, or it would become a jump and leave no frame. The name keeps like functions apart. */
#define STAY() __asm__ volatile("" : : "r"(__func__) : "memory")
#define BIG_BYTES (1 << 20)

static double duration;

BURNER(leaf)

FRAME heavy(void)
{
	leaf(0.6 * duration);
	STAY();
}

FRAME light(void)
{
	leaf(0.2 * duration);
	burn_seconds(0.2 * duration);
	STAY();
}

FRAME split(void)
{
	heavy();
	light();
	STAY();
}

/* NOLINTBEGIN(misc-no-recursion): that is what they are for */
FRAME descend(int levels)
{
	if (levels)
		descend(levels - 1);
	else
		leaf(duration);
	STAY();
}

FRAME ping(int levels);

FRAME pong(int levels)
{
	ping(levels - 1);
	STAY();
}

FRAME ping(int levels)
{
	if (levels)
		pong(levels);
	else
		leaf(duration);
	STAY();
}
/* NOLINTEND(misc-no-recursion) */

FRAME recursion(void)
{
	descend(300);
	ping(10);
	STAY();
}

FRAME deep(void)
{
	ping(2000);
	STAY();
}

FRAME big_frame(void)
{
	char array[BIG_BYTES];

	memset(array, 1, sizeof(array));
	__asm__ volatile("" : : "r"(array) : "memory");
	leaf(duration);
	STAY();
}

FRAME big(void)
{
	big_frame();
	STAY();
}

FRAME through_pointer(void)
{
	static __typeof__(leaf) *volatile const callee = leaf;

	callee(duration);
	STAY();
}

/* A third of the time passes before there is any other call to mistake for the large frame's. */
FRAME turns(void)
{
	const int rounds = 25;

	duration /= 3;
	big();
	duration /= rounds;
	for (int i = 0; i < rounds; i++) {
		big();
		through_pointer();
	}
	STAY();
}

FRAME also_big(void)
{
	big_frame();
	STAY();
}

FRAME two_callers(void)
{
	const int rounds = 100;

	duration /= 2 * rounds;
	for (int i = 0; i < rounds; i++) {
		big();
		also_big();
	}
	STAY();
}

FRAME handler(int number)
{
	(void)number;
	leaf(duration);
	STAY();
}

FRAME signaled(void)
{
	signal(SIGUSR1, handler);
	raise(SIGUSR1);
	STAY();
}

FRAME read_clock(void)
{
	for (double end = seconds_on(CLOCK_THREAD_CPUTIME_ID) + duration; seconds_on(CLOCK_THREAD_CPUTIME_ID) < end;)
		for (int i = 0; i < 10000; i++)
			seconds_on(CLOCK_MONOTONIC);
	STAY();
}

static int compare(const void *a, const void *b)
{
	leaf(duration);
	return a != b;
}

FRAME callback(void)
{
	qsort((int[2]){0}, 2, sizeof(int), compare);
	STAY();
}

__attribute__((noinline)) static void *worker(void *unused)
{
	leaf(duration);
	STAY();
	return unused;
}

FRAME offspring(void)
{
	pthread_t thread;

	pthread_create(&thread, NULL, worker, NULL);
	pthread_join(thread, NULL);
	if (!fork()) {
		split();
		_exit(0);
	}
	wait(NULL);
}

static void *sleeper(void *barrier)
{
	pthread_barrier_wait(barrier);
	return NULL;
}

static void *late_worker(void *barrier)
{
	pthread_barrier_wait(barrier);
	worker(NULL);
	STAY();
	return NULL;
}

/* The thread that works is the last of many that were asleep when a line came. */
FRAME crowd(void)
{
	pthread_t threads[200];
	const int count = sizeof(threads) / sizeof(*threads);
	pthread_barrier_t barrier;

	pthread_barrier_init(&barrier, NULL, count + 1);
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, i < count - 1 ? sleeper : late_worker, &barrier);
	puts("ready");
	fflush(stdout);
	getchar();
	pthread_barrier_wait(&barrier);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
}

FRAME team(void)
{
#ifdef _OPENMP
#pragma omp parallel num_threads(2)
#endif
	{
		leaf(duration / 2);
		STAY();
	}
	STAY();
}

int main(int count, char **words)
{
	static const struct {
		const char *name;
		void (*run)(void);
	} scenarios[] = {{"split", split},	 {"recursion", recursion}, {"deep", deep},
			 {"big", big},		 {"signal", signaled},	   {"clock", read_clock},
			 {"callback", callback}, {"offspring", offspring}, {"crowd", crowd},
			 {"team", team},	 {"turns", turns},	   {"two_callers", two_callers}};

	if (count != 3)
		return 2;
	duration = strtod(words[2], NULL);
	for (size_t i = 0; i < sizeof(scenarios) / sizeof(*scenarios); i++)
		if (!strcmp(words[1], scenarios[i].name))
			scenarios[i].run();
	return 0;
}
