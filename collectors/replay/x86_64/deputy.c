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

static bool post(struct deputy *deputy, int cpu, void (*job)(void *context), void *context)
{
	cpu_set_t cpus;

	deputy->job = job;
	deputy->context = context;
	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return !pthread_setaffinity_np(deputy->thread, sizeof(cpus), &cpus) && !sem_post(&deputy->posted);
}

/* Takes the post back, or else waits for the deputy, which has taken it. */
static bool withdraw(struct deputy *deputy)
{
	if (!sem_trywait(&deputy->posted))
		return true;
	while (sem_wait(&deputy->done))
		continue;
	return false;
}

bool deputy_run(struct deputy *deputy, int cpu, void (*job)(void *context), void *context)
{
	if (post(deputy, cpu, job, context)) {
		const struct timespec deadline = timespec_from_seconds(clock_now() + TIME_TO_BEGIN);

		if (!sem_clockwait(&deputy->done, CLOCK_MONOTONIC, &deadline) || !withdraw(deputy))
			return true;
	}
	job(context);
	return false;
}

void deputy_share(struct deputy *deputy, int cpu, void (*job)(void *context), void *context)
{
	bool posted = post(deputy, cpu, job, context);

	job(context);
	if (posted)
		withdraw(deputy);
}
