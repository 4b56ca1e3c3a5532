#include "collectors/replay/x86_64/deputy.h"

#include "base/clock.h"

#include <errno.h>
#include <sched.h>

#define TIME_TO_BEGIN 200e-6
#define TIME_TO_END 500e-6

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

static bool move_to(const struct deputy *deputy, int cpu)
{
	cpu_set_t cpus;

	CPU_ZERO(&cpus);
	CPU_SET(cpu, &cpus);
	return !pthread_setaffinity_np(deputy->thread, sizeof(cpus), &cpus);
}

static bool post(struct deputy *deputy, int cpu, void (*job)(void *context), void *context)
{
	deputy->job = job;
	deputy->context = context;
	return move_to(deputy, cpu) && !sem_post(&deputy->posted);
}

/* False if the deputy has taken the post. */
static bool withdraw(struct deputy *deputy)
{
	return !sem_trywait(&deputy->posted);
}

static bool is_done_within(struct deputy *deputy, double seconds)
{
	const struct timespec deadline = timespec_from_seconds(clock_now() + seconds);

	return !sem_clockwait(&deputy->done, CLOCK_MONOTONIC, &deadline);
}

static void await_done(struct deputy *deputy)
{
	while (sem_wait(&deputy->done))
		continue;
}

bool deputy_run(struct deputy *deputy, int cpu, void (*job)(void *context), void *context)
{
	bool posted = post(deputy, cpu, job, context);

	if (posted && is_done_within(deputy, TIME_TO_BEGIN))
		return true;
	if (!posted || withdraw(deputy)) {
		job(context);
		return false;
	}
	await_done(deputy);
	return true;
}

void deputy_share(struct deputy *deputy, int cpu, void (*job)(void *context), void *context)
{
	bool posted = post(deputy, cpu, job, context);

	job(context);
	if (!posted || withdraw(deputy) || is_done_within(deputy, TIME_TO_END))
		return;
	/* Other work has taken its CPU, and the target is waiting. */
	move_to(deputy, sched_getcpu());
	await_done(deputy);
}
