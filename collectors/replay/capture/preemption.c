#include "collectors/replay/capture/preemption.h"

#include "base/clock.h"
#include "base/time_slice.h"
#include "procfs/schedstat.h"

#include <math.h>
#include <poll.h>
#include <sched.h>
#include <sys/prctl.h>
#include <unistd.h>

/* Slices, in nanoseconds. The tracer has the shortest. */
#define CALLERS_SLICE 300000
#define USUAL_SLICE 0 /* the kernel's choice */
/* More than a rival can be owed, which is its own slice and a tick. */
#define SLICE_THAT_COMES_LAST 8000000
/* Long enough for the thread to leave its CPU. */
#define NAP_NANOSECONDS 30000
/* The wait after a nap ends at any other wake-up on the CPU, so it can take many to add up to this. */
#define NANOSECONDS_TO_WAIT 1000000
#define MOST_NAPS 64

void preemption_prepare(void)
{
	ask_for_slice(SCHED_OTHER, CALLERS_SLICE);
	prctl(PR_SET_TIMERSLACK, 1);
}

/* A batch task never preempts, and is owed a share of the time that it waits. It keeps that while it sleeps. */
void preemptor_earn_credit(const struct preemptor *preemptor, bool against_rivals)
{
	uint64_t enough = schedstat_reread(preemptor->scheduler_statistics).wait + NANOSECONDS_TO_WAIT;

	ask_for_slice(SCHED_BATCH, against_rivals ? SLICE_THAT_COMES_LAST : USUAL_SLICE);
	for (int naps = 0; naps < MOST_NAPS && schedstat_reread(preemptor->scheduler_statistics).wait < enough; naps++)
		nanosleep(&(struct timespec){.tv_nsec = NAP_NANOSECONDS}, NULL);
	ask_for_slice(SCHED_OTHER, SHORTEST_SLICE);
}

static int real_time_priority(pid_t tid)
{
	struct sched_param parameters = {0};

	sched_getparam(tid, &parameters);
	return parameters.sched_priority;
}

bool preemption_is_possible(pid_t tid)
{
	int priority = real_time_priority(tid);

	return (!priority || priority < real_time_priority(0)) && sched_getscheduler(tid) != SCHED_DEADLINE;
}

bool preemptor_init(struct preemptor *preemptor, struct recent *delays)
{
	*preemptor = (struct preemptor){schedstat_open_own(), delays};
	return preemptor->scheduler_statistics >= 0;
}

void preemptor_deinit(struct preemptor *preemptor)
{
	close(preemptor->scheduler_statistics);
}

/*
 * The scheduler does not read its clock between a wake-up and the switch that this forces, so the wait is exactly 0.
 * A kernel that preempts lazily does read it. There the wait is never 0, and must be as short as it usually is.
 */
static bool is_prompt(struct recent *delays, double delay)
{
	double usual = fmin(recent_quantile(delays, 0.25), 2 * recent_quantile(delays, 0));
	double tolerated = delays->count > RECENT_LENGTH / 2 ? 2 * usual : 0;

	recent_add(delays, delay);
	return delay <= tolerated;
}

enum preemption preemptor_await(const struct preemptor *preemptor, const struct stop_timer *timer, double seconds)
{
	const struct timespec timeout = timespec_from_seconds(seconds);
	struct pollfd event = {stop_timer_descriptor(timer), POLLIN, 0};
	struct schedstat before = schedstat_reread(preemptor->scheduler_statistics);
	bool woken_by_timer = ppoll(&event, 1, &timeout, NULL) > 0;
	struct schedstat after = schedstat_reread(preemptor->scheduler_statistics);

	if (event.revents & POLLHUP)
		return PREEMPTION_THREAD_GONE;
	if (!stop_timer_has_fired(timer))
		return PREEMPTION_NOT_FIRED;
	return woken_by_timer && after.switches == before.switches + 1 &&
			       stop_timer_at_firing(timer).cpu == sched_getcpu() &&
			       stop_timer_thread_state(timer) == THREAD_PREEMPTED_SINCE_FIRING &&
			       is_prompt(preemptor->delays, (double)(after.wait - before.wait))
		       ? PREEMPTION_AT_FIRING
		       : PREEMPTION_LATE;
}
