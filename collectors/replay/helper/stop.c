/* What is done while a probe holds its thread. */
#include "base/clock.h"
#include "collectors/replay/helper/gathering.h"

#include <math.h>

#define NEAR_BYTES 32768

static struct duration time_between_readings(const struct gathering *gathering, const struct probe *probe)
{
	struct timer_sample end = probe->samples.at_stop;
	/* The thread's own clock began too soon if it ran during the reading, and the wall's if it did not. */
	double seconds = fmin(end.cpu_seconds, end.time - gathering->when_armed.time);
	struct duration whole = calibration_user_time(&gathering->worker->calibration, seconds, 1 + EARLY_SAMPLES, 0);
	/* The clock also counts system calls and page faults, of which only the mean is known. */
	double in_kernel = whole.seconds * gathering->thread->kernel_share;

	return (struct duration){whole.seconds - in_kernel, whole.error + in_kernel};
}

static bool is_in_a_loop(const struct look_back *back, uint64_t address)
{
	for (unsigned i = 0; i < back->count; i++)
		if (back->checkpoints[i].rip - address + NEAR_BYTES >= 2 * NEAR_BYTES)
			return false;
	return back->count;
}

/* A trace of code that is spread wide outlasts a short pause, and needs what it will write as it is now. */
static void keep_written_pages(struct gathering *gathering)
{
	const struct written_pages *written = &gathering->thread->written;
	struct page_copies *copies = &gathering->worker->copies;

	for (size_t i = 0; i < written->count && clock_now() < copies->pause_ends - TIME_TO_RELEASE; i++)
		page_copies_keep(copies, written->addresses[i]);
}

static void begin_stop(struct gathering *gathering, const struct probe *probe)
{
	gathering->state = &probe->state;
	gathering->place = code_places_obtain(&gathering->thread->places, probe->state.rip);
	gathering->stopped_at = gathering->stretch.time = probe->hold.stopped_at;
	page_copies_begin_stop(&gathering->worker->copies, probe->state.gpr[GPR_RSP], hold_deadline(&probe->hold));
}

/* A word that moves while the thread is held is another thread's. */
static void read_counters_again(struct gathering *gathering, const struct probe *probe)
{
	struct progress_reading again;

	gathering->between_readings = time_between_readings(gathering, probe);
	progress_read(&gathering->thread->progress, gathering->thread->id.pid, &again);
	progress_exclude_shared(&gathering->at_stop, &again);
}

/*
 * A stop can stand in for the samples. It shows the vector registers and the red zone as well, which some loops count
 * in, and it can be had at a breakpoint. False if the thread got away, or has left that code.
 */
static bool go_on_to_second_stop(struct gathering *gathering, struct probe *probe)
{
	struct worker *worker = gathering->worker;
	double interrupt = calibration_interrupt_seconds(&worker->calibration);
	/* Its time is unsure by up to two interrupts. */
	double leg = fmax(SHORTEST_TIMER_PERIOD, 2 * interrupt / WIDEST_ERROR);

	gathering->is_pacing = false;
	look_back_keep_stop(&worker->back, &probe->state, &worker->copies);
	if (!probe_go_on(probe, leg + probe->samples.interrupts * interrupt))
		return false;
	begin_stop(gathering, probe);
	look_back_to_stop(&worker->back, &probe->samples, &worker->calibration);
	gathering->is_in_a_loop = is_in_a_loop(&worker->back, probe->state.rip);
	return gathering->is_in_a_loop && !worker->copies.late_reads;
}

static bool wants_second_stop(struct gathering *gathering)
{
	struct code_place *place = gathering->place;

	if (gathering->aim.address)
		return gathering->aim.is_for_speed;
	return gathering->is_in_a_loop && place->needs_two_stops && tries_is_due(&place->two_stops, FINDS_A_SPEED);
}

/* They lack the red zone. A window would skip ahead with the stop's counter, and might still meet its end next time. */
static bool samples_lack_a_counter(const struct gathering *gathering)
{
	return !gathering->worker->back.is_to_a_stop &&
	       memory_model_updates_red_zone(gathering->thread->memory, gathering->state->gpr[GPR_RSP]);
}

static void gather(struct gathering *gathering, const struct probe *probe)
{
	struct probed_thread *thread = gathering->thread;

	gathering->is_traced = true;
	progress_read(&thread->progress, thread->id.pid, &gathering->at_stop);
	gathering->stretch.context = python_frames_key(&thread->python);
	if (gathering->longest_pause <= SHORT_PAUSE && !gathering->is_in_a_loop && !gathering->aim.address)
		keep_written_pages(gathering);
	if (gathering->is_pacing)
		read_counters_again(gathering, probe);
	gathering->may_replay_window = window_is_due(gathering);
	trace_gather(gathering);
	if (samples_lack_a_counter(gathering)) {
		struct code_place *place = gathering->place;

		/* A stop cools the caches, so two are the last resort. */
		place->needs_two_stops =
			!gathering->speed.agreeing && (!place->rate || tries_mostly_fail(&place->long_traces));
		return;
	}
	if (gathering->speed.agreeing ? !long_window_is_due(gathering) : !gathering->may_replay_window)
		return;
	trace_describe(gathering);
	window_gather(gathering);
}

void stop_gather(struct probe *probe, void *context)
{
	struct gathering *gathering = context;
	struct worker *worker = gathering->worker;

	if (gathering->aim.address && !probe_go_to(probe, gathering->aim.address))
		return;
	begin_stop(gathering, probe);
	/* A stack of a later moment would put the samples too far back. */
	if (worker->copies.late_reads)
		return;
	look_back_to_samples(&worker->back, &probe->samples, worker->architecture, &worker->calibration);
	gathering->is_in_a_loop = is_in_a_loop(&worker->back, probe->state.rip);
	if (!wants_second_stop(gathering) || go_on_to_second_stop(gathering, probe))
		gather(gathering, probe);
}
