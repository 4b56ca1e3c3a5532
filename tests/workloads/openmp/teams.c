/*
 * OpenMP programs with planted faults, and their fixed twins. Usage: teams CASE SECONDS [MICROSECONDS_OF_A_STEP]
 * Each prints what it timed itself: the steps, and its elapsed, serial, imbalance and lock seconds.
 * A comment such as "line: uneven" marks the line that advice should name.
 */
#include <math.h>
#include <omp.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define APART __attribute__((noinline))
#define THREAD_LIMIT 256
#define ITEMS 64

static _Thread_local volatile double sink;
static long unit; /* iterations of work() in one item */
static long steps;
static double parallel_seconds, imbalance_seconds, opened;
static struct {
	_Alignas(64) double finished;
	double locked_out;
} threads[THREAD_LIMIT];
static omp_lock_t lock;

APART static void work(long count)
{
	double sum = sink;

	for (long i = 0; i < count; i++)
		sum = sum * 0.5 + 1;
	sink = sum;
}

static void before_region(void)
{
	opened = omp_get_wtime();
}

static void finish_share(void)
{
	threads[omp_get_thread_num()].finished = omp_get_wtime();
}

static void after_region(void)
{
	double now = omp_get_wtime();

	parallel_seconds += now - opened;
	for (int i = 0; i < omp_get_max_threads(); i++)
		imbalance_seconds += now - threads[i].finished;
}

APART static void even(void)
{
	before_region();
#pragma omp parallel /* line: even */
	{
#pragma omp for schedule(static) nowait
		for (int i = 0; i < ITEMS; i++)
			work(unit);
		finish_share();
	}
	after_region();
}

/* The last items take all the time; or, if `moving`, the first and the last in turn. */
APART static void uneven(int chunk, int moving)
{
	(void)chunk; /* to a tool that skips the pragmas */
	before_region();
#pragma omp parallel /* line: uneven */
	{
#pragma omp for schedule(static, chunk) nowait
		for (int i = 0; i < ITEMS; i++)
			work((moving && steps % 2 ? i < ITEMS / 2 : i >= ITEMS / 2) ? 2 * unit : 0);
		finish_share();
	}
	after_region();
}

APART static void source_term(void)
{
	for (long i = 0; i < 8 * unit; i++) /* line: serial */
		sink = exp(-(double)(i % 8)) * sin((double)(i % 16));
}

APART static void parallel_source_term(void)
{
	before_region();
#pragma omp parallel
	{
#pragma omp for nowait
		for (long i = 0; i < 8 * unit; i++)
			sink = exp(-(double)(i % 8)) * sin((double)(i % 16));
		finish_share();
	}
	after_region();
}

APART static void queue(int with_lock)
{
	before_region();
#pragma omp parallel
	{
		for (int i = 0; i < 4; i++) {
			double asked = omp_get_wtime(), *waited = &threads[omp_get_thread_num()].locked_out;

			if (with_lock) {
				omp_set_lock(&lock); /* line: lock */
				*waited += omp_get_wtime() - asked;
				work(6 * unit);
				omp_unset_lock(&lock);
			} else {
#pragma omp critical(tally) /* line: critical */
				{
					*waited += omp_get_wtime() - asked;
					work(6 * unit);
				}
			}
			work(unit);
		}
		finish_share();
	}
	after_region();
}

/* With GCC, this body is one jump. */
APART static void shared_work(void)
{
#pragma omp parallel /* line: shared */
	work(ITEMS * unit);
	sink++;
}

APART static void with_tasks(void)
{
#pragma omp parallel
#pragma omp single
	for (int i = 0; i < ITEMS; i++) {
#pragma omp task
		work(unit);
	}
	sink++;
}

APART static void tiny_chunks(void)
{
#pragma omp parallel for schedule(dynamic) /* line: chunks */
	for (long i = 0; i < unit; i++)
		sink = 1;
}

/* Each task is one jump into the C library. So much static data must not keep clang's regions from their names. */
APART static void clearing_tasks(void)
{
	static char blocks[4][1 << 22];
	size_t size = sizeof(*blocks) - steps % 2;

#pragma omp parallel
#pragma omp single
	for (int i = 0; i < 4; i++) {
#pragma omp task
		memset(blocks[i], i, size);
	}
	sink = blocks[steps % 4][steps % size];
}

APART static void nest(void)
{
#pragma omp parallel
	{
		shared_work();
		sink++;
	}
	sink++;
}

APART static void often(void (*call)(void))
{
	for (int i = 0; i < 3; i++)
		call();
	sink++;
}

APART static void seldom(void (*call)(void))
{
	call();
	sink++;
}

APART static void *first_team(void *until)
{
	while (omp_get_wtime() < *(double *)until)
		shared_work();
	return NULL;
}

APART static void *second_team(void *until)
{
	while (omp_get_wtime() < *(double *)until)
		shared_work();
	return until;
}

static void two_teams(double until)
{
	pthread_t first, second;

	pthread_create(&first, NULL, first_team, &until);
	pthread_create(&second, NULL, second_team, &until);
	pthread_join(first, NULL);
	pthread_join(second, NULL);
}

static void step(const char *name, useconds_t microseconds)
{
	void (*call)(void) = !strcmp(name, "callers")	 ? shared_work
			     : !strcmp(name, "chunks")	 ? tiny_chunks
			     : !strcmp(name, "clearing") ? clearing_tasks
			     : !strcmp(name, "tasks")	 ? with_tasks
			     : !strcmp(name, "nested")	 ? nest
							 : NULL;

	if (call) {
		often(call);
		seldom(call);
		return;
	}
	even();
	if (strstr(name, "serial"))
		(strstr(name, "fixed") ? parallel_source_term : source_term)();
	if (strstr(name, "uneven") || strstr(name, "moving"))
		uneven(strstr(name, "fixed") ? 1 : ITEMS / omp_get_max_threads(), strstr(name, "moving") != NULL);
	if (strstr(name, "critical") || strstr(name, "lock"))
		queue(strstr(name, "lock") != NULL);
	if (strstr(name, "sleep"))
		usleep(microseconds);
}

int main(int argc, char **argv)
{
	if (argc < 3 || omp_get_max_threads() > THREAD_LIMIT)
		return 2;
	long microseconds = argc > 3 ? atol(argv[3]) : 20000;
	double began = omp_get_wtime(), until = began + atof(argv[2]), locked_out = 0;

	unit = microseconds * 16; /* an iteration takes about two nanoseconds */
	omp_init_lock(&lock);
	while (strstr(argv[1], "late") && omp_get_wtime() < (began + until) / 2)
		source_term();
	if (!strcmp(argv[1], "two_teams"))
		two_teams(until);
	for (; omp_get_wtime() < until; steps++)
		step(argv[1], microseconds);
	double elapsed = omp_get_wtime() - began;
	for (int i = 0; i < THREAD_LIMIT; i++)
		locked_out += threads[i].locked_out;
	printf("{\"steps\": %ld, \"elapsed\": %f, \"serial\": %f, \"imbalance\": %f, \"lock\": %f}\n", steps, elapsed,
	       elapsed - parallel_seconds, imbalance_seconds, locked_out);
	return 0;
}
