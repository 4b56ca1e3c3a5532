/*
 * A probe with no perf events. It catches the thread at a tick, and then lets it run traced for a few short legs, whose
 * starts stand in for timer samples.
 */
#include "base/clock.h"
#include "base/memory.h"
#include "collectors/replay/capture/stop_method.h"
#include "collectors/replay/capture/tick_catch.h"
#include "collectors/replay/capture/tracee.h"
#include "procfs/process_memory.h"
#include "procfs/schedstat.h"
#include "procfs/thread_stat.h"

#include <stdlib.h>
#include <string.h>

/* As far as a stop may be from the address that was asked for. */
#define NEAR_AN_ADDRESS 256
/* A thread that has waited longer in a leg has lost its caches to other work. */
#define NANOSECONDS_BEHIND_THE_TRACER 80000

struct tick_stops {
	struct tick_catcher catcher;
	struct schedstat zero; /* from which its CPU time is counted */
	uint64_t waited;       /* for a CPU, up to the last stop */
	uint64_t registers[EARLY_SAMPLES][REGISTER_LIMIT];
	unsigned char stacks[EARLY_SAMPLES][SAMPLED_STACK_BYTES];
};

static bool prepare(struct probe *probe)
{
	if (probe->means)
		return true;
	struct tick_stops *stops = probe->means = allocate(sizeof(*stops));
	return tick_catcher_init(&stops->catcher, &probe->hold);
}

static void finish(struct probe *probe)
{
	struct tick_stops *stops = probe->means;

	tick_catcher_deinit(&stops->catcher);
	free(stops);
}

/* Returns how long the thread has waited for a CPU since the last stop. */
static uint64_t note_stop(struct probe *probe)
{
	struct tick_stops *stops = probe->means;
	struct thread_id thread = probe->request->hold.thread;
	struct schedstat times = schedstat_reread(stops->catcher.statistics);
	uint64_t waited = times.wait - stops->waited;
	struct thread_stat stat = {0};

	thread_read_stat(thread.pid, thread.tid, &stat);
	probe->samples.interrupts = 1;
	stops->waited = times.wait;
	probe->samples.at_stop = (struct timer_sample){probe->hold.stopped_at, (times.run - stops->zero.run) * 1e-9,
						       stat.faults, .cpu = stat.last_cpu};
	return waited;
}

static void keep_stop_as_sample(struct probe *probe)
{
	struct tick_stops *stops = probe->means;
	struct stop_samples *samples = &probe->samples;
	size_t slot = samples->early_count++;
	ssize_t size = process_memory_read_here(probe->request->hold.thread.tid, probe->state.gpr[GPR_RSP],
						stops->stacks[slot], SAMPLED_STACK_BYTES);

	probe->request->hold.architecture->store_sampled(&probe->state, stops->registers[slot]);
	memmove(samples->early + 1, samples->early, slot * sizeof(*samples->early));
	samples->early[0] = samples->at_stop;
	samples->early[0].registers = stops->registers[slot];
	samples->early[0].stack = stops->stacks[slot];
	samples->early[0].stack_size = size > 0 ? size : 0;
}

static enum run_end run_leg(struct probe *probe, double seconds)
{
	const struct hold_request *request = &probe->request->hold;

	watchdog_allow(request->watchdog, HOLD_STALL_LIMIT);
	pause_log_end_pause(request->pause_log, clock_now());
	enum run_end end =
		tracee_run(request->thread.tid, request->architecture, request->is_filtered, seconds, HOLD_PATIENCE);
	if (end == RUN_LOST)
		return end;
	request->pause_log->held_since = probe->hold.stopped_at = clock_now();
	truce_begin_pause(request->truce, hold_deadline(&probe->hold));
	request->pause_log->stops++;
	probe->met_a_call = end == RUN_MET_A_CALL;
	if (probe->met_a_call || !request->architecture->read_state(request->thread.tid, &probe->state)) {
		hold_end(&probe->hold);
		return RUN_LOST;
	}
	if (note_stop(probe) > NANOSECONDS_BEHIND_THE_TRACER || end == RUN_MET_OWN_TIMER)
		probe->samples.early_count = 0;
	return end;
}

static double age_of_sample(const struct timer_request *timer, size_t sample)
{
	return timer->period - timer->early_periods[sample];
}

static enum attempt_outcome run_legs(struct probe *probe)
{
	const struct timer_request *timer = &probe->order.timer;
	struct stop_samples *samples = &probe->samples;
	size_t wanted = 0;

	while (wanted < EARLY_SAMPLES && timer->early_periods[wanted] > 0)
		wanted++;
	/* A leg that is disturbed takes the earlier samples with it, so all are run again. */
	for (size_t legs = 0; samples->early_count < wanted && legs < 3 * wanted; legs++) {
		size_t next = wanted - 1 - samples->early_count;

		keep_stop_as_sample(probe);
		if (run_leg(probe, age_of_sample(timer, next) - (next ? age_of_sample(timer, next - 1) : 0)) ==
		    RUN_LOST)
			return ATTEMPT_MISSED;
	}
	return ATTEMPT_VERIFIED;
}

static enum attempt_outcome stop_near_address(struct probe *probe, const struct preemptor *preemptor)
{
	struct tick_stops *stops = probe->means;
	enum attempt_outcome outcome = ATTEMPT_VERIFIED;

	while (outcome != ATTEMPT_VERIFIED ||
	       probe->state.rip - probe->order.timer.address + NEAR_AN_ADDRESS >= 2 * NEAR_AN_ADDRESS) {
		if (outcome == ATTEMPT_VERIFIED)
			hold_end(&probe->hold);
		if (probe->hold.is_traced || outcome > ATTEMPT_MISSED || clock_now() > probe->order.deadline)
			return ATTEMPT_MISSED;
		outcome = tick_catch(&stops->catcher, preemptor, &probe->state);
	}
	note_stop(probe);
	return outcome;
}

static enum attempt_outcome stop_first(struct probe *probe, const struct preemptor *preemptor)
{
	struct tick_stops *stops = probe->means;
	enum attempt_outcome outcome = ATTEMPT_MISSED;

	stops->zero = schedstat_reread(stops->catcher.statistics);
	probe->request->when_armed(probe->request->context);
	/* A thread that shares its CPU is there at only some of the ticks. */
	for (int tries = 0; tries < 2 * probe->order.tries && outcome == ATTEMPT_MISSED && !probe->hold.is_traced;
	     tries++)
		outcome = tick_catch(&stops->catcher, preemptor, &probe->state);
	if (outcome != ATTEMPT_VERIFIED)
		return outcome;
	note_stop(probe);
	return probe->order.timer.address ? stop_near_address(probe, preemptor) : run_legs(probe);
}

static enum attempt_outcome stop_after_a_leg(struct probe *probe)
{
	struct tick_stops *stops = probe->means;
	uint64_t faults = probe->samples.at_stop.page_faults;
	enum run_end end;

	stops->zero = schedstat_reread(stops->catcher.statistics);
	/* A signal that is pending already ends the first try before the thread has run. */
	while ((end = run_leg(probe, probe->order.timer.period)) == RUN_MET_OWN_TIMER)
		continue;
	probe->samples.at_stop.page_faults -= faults;
	return end == RUN_STOPPED ? ATTEMPT_VERIFIED : ATTEMPT_MISSED;
}

static enum attempt_outcome stop_again(struct probe *probe, const struct preemptor *preemptor)
{
	probe->held_in = 0;
	probe->samples.early_count = 0;
	if (probe->order.timer.address)
		return stop_near_address(probe, preemptor);
	return probe->order.timer.early_periods[0] > 0 ? run_legs(probe) : stop_after_a_leg(probe);
}

const struct stop_method stops_by_ticks = {.longest_wait_for_an_address = HOLD_PATIENCE,
					   .prepare = prepare,
					   .if_unprepared = ATTEMPT_NO_TICKS,
					   .finish = finish,
					   .stop_first = stop_first,
					   .stop_again = stop_again};
