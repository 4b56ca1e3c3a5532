#include "collectors/replay/x86_64/deputy.h"

#include "base/clock.h"

#include <errno.h>
#include <sched.h>

#define TIME_TO_BEGIN 200e-6

static void *serve(void *argument)
{
	struct deputy *deputy = argument;

	for (;;)
		if (!sem_wait(&deputy->posted)) {
			deputy->job(deputy->context);
			sem_post(&deputy->done);
		}
	return NULL;
}

bool deputy_init(struct deputy *deputy)
{
	sem_init(&deputy->posted, 0, 0);
	sem_init(&deputy->done, 0, 0);
	errno = pthread_create(&deputy->thread, NULL, serve, deputy);
	return !errno;
}

static bool post(struct deputy *deputy, int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return !pthread_setaffinity_np(deputy->thread, sizeof(cpus), &cpus) && !sem_post(&deputy->posted);
}

/* Whoever takes the post does the job. */
static bool is_done_by_deputy(struct deputy *deputy)
{
	const struct timespec deadline = timespec_from_seconds(clock_now() + TIME_TO_BEGIN);

	if (!sem_clockwait(&deputy->done, CLOCK_MONOTONIC, &deadline))
		return true;
	if (!sem_trywait(&deputy->posted))
		return false;
	while (sem_wait(&deputy->done))
		continue;
	return true;
}

bool deputy_run(struct deputy *deputy, int cpu, void (*job)(void *context), void *context)
{
	deputy->job = job;
	deputy->context = context;
	if (post(deputy, cpu) && is_done_by_deputy(deputy))
		return true;
	job(context);
	return false;
}
