/*
 * Threads that each work for some CPU seconds, and then wait for the rest by sleeping or by spinning. A negative time
 * is slept instead. Usage: teamwork sleep|spin SECONDS...
 */
#include "tests/workloads/burn.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define THREAD_LIMIT 16

static pthread_barrier_t barrier;
static atomic_int still_working;
static bool spins;

BURNER(work)

__attribute__((noinline)) static void wait_by_spinning(void)
{
	while (still_working) {
#ifdef __x86_64__
		__asm__ volatile("pause"); /* wait_by_spinning */
#endif
	}
}

static void *take_part(void *argument)
{
	double seconds = strtod(argument, NULL);

	if (seconds < 0)
		usleep((useconds_t)(-seconds * 1e6));
	else
		work(seconds);
	still_working--;
	if (spins)
		wait_by_spinning();
	pthread_barrier_wait(&barrier);
	return NULL;
}

int main(int argc, char **argv)
{
	pthread_t threads[THREAD_LIMIT];
	int count = argc - 2;

	if (count < 1 || count > THREAD_LIMIT)
		return 2;
	spins = !strcmp(argv[1], "spin");
	still_working = count;
	pthread_barrier_init(&barrier, NULL, count);
	for (int i = 0; i < count; i++)
		pthread_create(&threads[i], NULL, take_part, argv[i + 2]);
	for (int i = 0; i < count; i++)
		pthread_join(threads[i], NULL);
	return 0;
}
