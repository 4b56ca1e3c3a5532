#include "collectors/waits/pace.h"

#include "base/clock.h"
#include "base/memory.h"
#include "base/time_slice.h"

#include <math.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/prctl.h>
#include <sys/timerfd.h>

#define LEAST_GAP_SECONDS 0.008
#define SHARE_OF_CPU 0.008
/* May be saved up, so that a short run gets enough samples, and a thousand new threads their first. */
#define MOST_CREDIT_SECONDS 0.08
/* Falling asleep and waking up, which no clock of a round sees. */
#define WAKING_SECONDS 30e-6
/* What goes beyond is the reading of a file's symbols, which happens once. */
#define MOST_CHARGE_SECONDS 0.005
#define REMEMBERED_ROUNDS 16
/* An idle CPU of a virtual machine can take this long to wake. */
#define ON_TIME_SECONDS 250e-6
/* Longer than that of replay's tracer, which must come first. */
#define SLICE_NANOSECONDS 400000

void pace_init(struct pace *pace)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	*pace = (struct pace){.timer = timerfd_create(CLOCK_MONOTONIC, TFD_CLOEXEC),
			      .due = INFINITY,
			      .credit = MOST_CREDIT_SECONDS,
			      .credited_at = clock_now(),
			      .random = {now.tv_nsec, now.tv_nsec >> 16, now.tv_sec}};
}

void pace_deinit(struct pace *pace)
{
	cleanup_close(&pace->timer);
}

double pace_gap(const struct pace *pace)
{
	return pace->credit > 0 && !pace->is_sparing ? LEAST_GAP_SECONDS
						     : fmax(LEAST_GAP_SECONDS, pace->cost / SHARE_OF_CPU);
}

void pace_plan(struct pace *pace, double now, double wanted)
{
	struct itimerspec setting = {0};

	pace->due = fmax(now, wanted - pace_gap(pace) / 2) + pace_gap(pace) * (0.5 + erand48(pace->random));
	if (isfinite(pace->due))
		setting.it_value = timespec_from_seconds(pace->due);
	timerfd_settime(pace->timer, TFD_TIMER_ABSTIME, &setting, NULL);
}

void pace_charge(struct pace *pace, double now, double cpu_seconds)
{
	double charge = fmin(MOST_CHARGE_SECONDS, cpu_seconds) + WAKING_SECONDS;
	double credit = fmin(MOST_CREDIT_SECONDS, pace->credit + (now - pace->credited_at) * SHARE_OF_CPU) - charge;

	pace->credit = fmax(credit, -MOST_CHARGE_SECONDS);
	pace->credited_at = now;
	pace->cost += (charge - pace->cost) / REMEMBERED_ROUNDS;
}

bool pace_is_on_time(const struct pace *pace, double now)
{
	return now - pace->due <= ON_TIME_SECONDS;
}

void pace_prepare_thread(struct pace *pace)
{
	if (pace->has_short_slice)
		return;
	ask_for_slice(SCHED_OTHER, SLICE_NANOSECONDS);
	prctl(PR_SET_TIMERSLACK, 1);
	pace->has_short_slice = true;
}
