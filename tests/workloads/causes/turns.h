/*
 * Runs kernels in turn on two threads, each for the same time, and prints the calls and CPU seconds of each. A fault
 * and its mended twin thus meet the same machine. Usage: PROGRAM SECONDS [PREFIX...]
 */
#pragma once

#include "tests/workloads/burn.h"

#include <pthread.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#define THREADS 2
#define SLICE 0.01

#ifdef __clang__
#define KERNEL __attribute__((noinline)) void
#else
#define KERNEL __attribute__((noipa)) void
#endif
#define REPEATED for (int repeat = 0; repeat < 1000; repeat++, __extension__({ __asm__ volatile("" ::: "memory"); }))
#define PAIR(name)                                                                                                     \
	{#name, .run = (name)},                                                                                        \
	{                                                                                                              \
#name "_mended", .run = name##_mended                                                                  \
	}

struct data;

struct kernel {
	const char *name;
	void (*run)(struct data *data); /* NULL if it was not linked */
	double calls[THREADS], seconds[THREADS];
};

struct turns {
	struct kernel *kernels;
	size_t count;
	struct data *(*prepare)(int thread);
	double seconds;
	pthread_barrier_t barrier;
	_Atomic int threads;
};

static inline uint64_t next_random(uint64_t *state)
{
	*state = *state * 6364136223846793005 + 1442695040888963407;
	return *state >> 33;
}

static inline void *filled(size_t count, size_t size)
{
	return memset(aligned_alloc(64, (count * size + 63) / 64 * 64), 0, count * size);
}

static inline void *take_turns(void *context)
{
	struct turns *turns = context;
	int thread = turns->threads++;
	struct data *data = turns->prepare(thread);

	for (double left = turns->seconds; left > 0;)
		for (struct kernel *kernel = turns->kernels; kernel < turns->kernels + turns->count; kernel++) {
			if (!kernel->run)
				continue;
			pthread_barrier_wait(&turns->barrier);
			double began = seconds_on(CLOCK_THREAD_CPUTIME_ID), end = seconds_on(CLOCK_MONOTONIC) + SLICE;
			do {
				kernel->run(data);
				kernel->calls[thread]++;
			} while (seconds_on(CLOCK_MONOTONIC) < end);
			kernel->seconds[thread] += seconds_on(CLOCK_THREAD_CPUTIME_ID) - began;
			left -= SLICE;
		}
	return data;
}

static inline int run_in_turns(int argc, char **argv, struct turns turns)
{
	pthread_t other;
	bool any = false;

	for (struct kernel *kernel = turns.kernels; kernel < turns.kernels + turns.count; kernel++) {
		bool wanted = argc == 2;

		for (int i = 2; i < argc; i++)
			wanted |= !strncmp(kernel->name, argv[i], strlen(argv[i]));
		kernel->run = wanted ? kernel->run : NULL;
		any |= kernel->run != NULL;
	}
	if (!any)
		return 2;
	turns.seconds = strtod(argv[1], NULL);
	pthread_barrier_init(&turns.barrier, NULL, THREADS);
	pthread_create(&other, NULL, take_turns, &turns);
	take_turns(&turns);
	pthread_join(other, NULL);
	for (const struct kernel *kernel = turns.kernels; kernel < turns.kernels + turns.count; kernel++)
		if (kernel->run)
			printf("%s %.0f %f\n", kernel->name, kernel->calls[0] + kernel->calls[1],
			       kernel->seconds[0] + kernel->seconds[1]);
	return 0;
}
