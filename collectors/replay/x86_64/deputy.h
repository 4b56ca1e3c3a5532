/*
 * A thread that works on the CPU that a stopped thread has left free. Reading its memory from another CPU would pull
 * the lines into a distant cache, and the tracer cannot move there itself: the thread would resume somewhere else.
 */
#pragma once

#include <pthread.h>
#include <semaphore.h>
#include <stdbool.h>

struct deputy {
	pthread_t thread;
	sem_t posted, done;
	void (*job)(void *context);
	void *context;
};

/* It lasts as long as the process. Returns false with errno set. */
bool deputy_init(struct deputy *deputy);
/* Returns once the job is done. If the deputy does not get that CPU at once, the caller does the job and gets false. */
bool deputy_run(struct deputy *deputy, int cpu, void (*job)(void *context), void *context);
/* The caller does the job, and at the same time so does the deputy, if it gets that CPU before the caller is done. */
void deputy_share(struct deputy *deputy, int cpu, void (*job)(void *context), void *context);
