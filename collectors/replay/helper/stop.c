/* When a probe stops its thread, and what is done while it holds it. */
#include "base/clock.h"
#include "collectors/replay/helper/gathering.h"

#include <math.h>
#include <stdlib.h>

#define NEAR_BYTES 32768
/* The thread's own time between the last sample and the stop. Each leg before that is longer. */
#define SHORTEST_LEG 18e-6
#define LEG_GROWTH 2.6
/* Most waits end before a stop is over, but the time is in the long ones, and so is a later hit. */
#define HITS_INTO_A_WAIT 48

/*
 * Code that streams from memory runs slowly for some 100 us after each interrupt. It can afford longer legs, since the
 * helper's work goes by the instruction. With no perf events it would run traced in them.
 */
static double leg_growth(const struct gathering *gathering)
{
	double cpi = gathering->worker->has_perf_events ? recent_quantile(&gathering->thread->steady_cpis, 0.25) : 0;

	return LEG_GROWTH * fmax(1, fmin(2, cpi));
}

/*
 * The timers are periodic, so the samples lie in the second half of the wait, where each fires only once. Legs of
 * random lengths cannot keep in step with a loop, nor a wait with the scheduler's tick, which would put a switch among
 * them.
 */
static struct timer_request plan_timer(struct gathering *gathering, size_t samples, double wait)
{
	unsigned short *random = gathering->worker->schedule.random;
	double interrupt = calibration_interrupt_seconds(&gathering->worker->calibration);
	double leg = fmax(SHORTEST_LEG, 1.5 * interrupt), ages[EARLY_SAMPLES], age = 0;
	struct timer_request request = {gathering->thread->id.tid, WAKE_READER};

	for (size_t i = 0; i < samples; i++, leg *= leg_growth(gathering))
		ages[i] = age += interrupt + leg * (1 + erand48(random) / 3);
	request.period = age + fmax((double)(1 + samples) * SHORTEST_TIMER_PERIOD, age + interrupt);
	request.period = fmax(request.period, wait * (1 - erand48(random) / 2));
	for (size_t i = 0; i < samples && i + gathering->thread->legs_too_long < EARLY_SAMPLES; i++)
		request.early_periods[i] = request.period - ages[i];
	return request;
}

/* Only a function's place in its page is the same in every process of the program. */
static struct tries *whole_calls_of(const struct gathering *gathering)
{
	struct program *program = gathering->program;

	return &program->whole_calls[gathering->aim.entry % TARGET_PAGE_SIZE % COUNT_OF(program->whole_calls)];
}

/* A brief function is timed from its entry to its return, and a long one like any other code once it is under way. */
struct timer_request stop_plan(struct gathering *gathering)
{
	struct worker *worker = gathering->worker;
	const struct aim *aim = &gathering->aim;

	if (!aim->address)
		return plan_timer(gathering, EARLY_SAMPLES, gathering->thread->wait);
	gathering->is_for_a_call = aim->entry && worker->has_perf_events && !aim->is_a_wait &&
				   tries_is_due(whole_calls_of(gathering), FINDS_A_SPEED);
	if (gathering->is_for_a_call)
		calibration_refine_hits(&worker->calibration, worker->architecture);
	return (struct timer_request){gathering->thread->id.tid, WAKE_READER,
				      .address = gathering->is_for_a_call ? aim->entry : aim->address,
				      .hits_to_pass = aim->is_a_wait ? HITS_INTO_A_WAIT : 0};
}

void stop_learn(struct gathering *gathering)
{
	const struct speed *speed = &gathering->speed;

	if (gathering->keeps_used_pages)
		tries_note(&gathering->thread->places.kept_pages, gathering->outcome == ATTEMPT_VERIFIED);
	if (gathering->is_traced && !gathering->is_for_a_call && !gathering->worker->back.is_to_a_stop)
		tries_note(&gathering->place->one_stop, gathering->outcome == ATTEMPT_VERIFIED);
	if (gathering->is_for_a_call)
		tries_note(whole_calls_of(gathering), gathering->outcome == ATTEMPT_VERIFIED);
	else if (!gathering->aim.address)
		recent_add(&gathering->thread->steady_cpis,
			   all_samples_agree(speed)
				   ? speed->duration.seconds * gathering->stretch.clock_hz / speed->instructions
				   : 0);
}

static struct duration time_between_readings(const struct gathering *gathering, const struct probe *probe)
{
	struct timer_sample end = probe->samples.at_stop;
	/* The thread's own clock began too soon if it ran during the reading, and the wall's if it did not. */
	double seconds = fmin(end.cpu_seconds, end.time - gathering->earlier.time);
	struct duration whole = calibration_user_time(&gathering->worker->calibration, seconds, 1 + EARLY_SAMPLES, 0);
	/* The clock also counts system calls and page faults, of which only the mean is known. */
	double in_kernel = whole.seconds * gathering->thread->kernel_share;

	return (struct duration){whole.seconds - in_kernel, whole.error + in_kernel};
}

static bool is_near(uint64_t first, uint64_t second)
{
	return first - second + NEAR_BYTES < 2 * NEAR_BYTES;
}

static bool is_in_a_loop(const struct look_back *back, uint64_t address)
{
	for (unsigned i = 0; i < back->count; i++)
		if (!is_near(back->checkpoints[i].rip, address))
			return false;
	return back->count;
}

static void keep_pages(struct page_copies *copies, const struct page_list *pages)
{
	for (size_t i = 0; i < pages->count && clock_now() < copies->pause_ends - TIME_TO_RELEASE; i++)
		page_copies_keep(copies, pages->addresses[i]);
}

/* A word that moves while the thread is held is another thread's. */
static void read_counters_again(struct gathering *gathering)
{
	struct progress_reading again;

	progress_read(&gathering->thread->progress, gathering->thread->id.pid, &again);
	progress_exclude_shared(&gathering->at_stop, &again);
}

/*
 * A stop can stand in for the samples. It shows the vector registers, the red zone and other memory as well, which
 * some loops count in. False if the thread got away, or has left that code.
 */
static bool go_on_to_second_stop(struct gathering *gathering, struct probe *probe)
{
	struct worker *worker = gathering->worker;
	struct probed_thread *thread = gathering->thread;
	double interrupt = calibration_interrupt_seconds(&worker->calibration);
	/* Its time is unsure by up to two interrupts. */
	double leg = fmax(SHORTEST_TIMER_PERIOD, 2 * interrupt / WIDEST_ERROR);

	gathering->is_pacing = false;
	look_back_keep_stop(&worker->back, &probe->state, &worker->copies);
	if (gathering->keeps_used_pages) {
		keep_pages(&worker->copies, &thread->used.written);
		keep_pages(&worker->copies, &thread->used.read);
	}
	page_copies_set_aside(&worker->copies);
	progress_read(&thread->progress, thread->id.pid, &gathering->earlier);
	if (!probe_go_on(probe, (struct timer_request){thread->id.tid, WAKE_READER,
						       leg + probe->samples.interrupts * interrupt}))
		return false;
	gathering_begin_stop(gathering, probe);
	look_back_to_stop(&worker->back, &probe->samples, &worker->calibration);
	gathering->is_in_a_loop = is_in_a_loop(&worker->back, probe->state.rip);
	return (gathering->is_in_a_loop || gathering->aim.is_a_wait || gathering->keeps_used_pages) &&
	       !worker->copies.late_reads;
}

/* Windows fail on memory that has changed. Where a thread keeps writing the same pages, a stop can copy them first. */
static bool is_worth_keeping_pages(const struct gathering *gathering)
{
	struct probed_thread *thread = gathering->thread;
	const struct code_place *place = gathering->place;
	bool is_foreseen_for_a_leg = thread->used.foreseen > SHORTEST_TIMER_PERIOD * gathering->stretch.clock_hz;

	return !gathering->aim.address && (!place->rate_is_sure || place->needs_kept_pages) && !place->repeats &&
	       is_foreseen_for_a_leg && tries_mostly_fail(&thread->places.windows) &&
	       tries_is_due(&thread->places.kept_pages, FINDS_A_SPEED);
}

static bool wants_second_stop(struct gathering *gathering)
{
	struct code_place *place = gathering->place;

	/* A wait may run through several libraries. Its first trace finds the counters. */
	if (gathering->aim.is_a_wait)
		return gathering->aim.is_for_speed && gathering->thread->progress.count;
	gathering->keeps_used_pages = is_worth_keeping_pages(gathering);
	return gathering->keeps_used_pages ||
	       (gathering->is_in_a_loop && place->needs_two_stops && !tries_is_due(&place->one_stop, FINDS_A_SPEED) &&
		tries_is_due(&place->two_stops, FINDS_A_SPEED));
}

static void gather(struct gathering *gathering, const struct probe *probe)
{
	struct probed_thread *thread = gathering->thread;

	gathering->is_traced = true;
	progress_read(&thread->progress, thread->id.pid, &gathering->at_stop);
	gathering->stretch.context = python_frames_key(&thread->python);
	/* A trace of code that is spread wide outlasts a short pause, and needs what it will write as it is now. */
	if (gathering->longest_pause <= SHORT_PAUSE && !gathering->is_in_a_loop && !gathering->aim.address)
		keep_pages(&gathering->worker->copies, &thread->used.written);
	if (gathering->is_pacing || gathering->worker->back.is_to_a_stop)
		read_counters_again(gathering);
	if (gathering->is_pacing)
		gathering->between_readings = time_between_readings(gathering, probe);
	gathering->may_replay_window = window_is_due(gathering);
	trace_gather(gathering);
	if (gathering->speed.agreeing ? !long_window_is_due(gathering) : !gathering->may_replay_window)
		return;
	trace_describe(gathering);
	window_gather(gathering);
}

/* A stop cools the caches, so the samples come only after a moment's run. Two need less of that than three. */
static bool go_on_from_the_aim(struct gathering *gathering, struct probe *probe)
{
	if (!gathering->aim.is_for_speed || gathering->aim.is_a_wait)
		return true;
	return probe_go_on(probe, plan_timer(gathering, EARLY_SAMPLES - 1, 0)) &&
	       is_near(probe->state.rip, gathering->aim.address);
}

void stop_gather(struct probe *probe, void *context)
{
	struct gathering *gathering = context;
	struct worker *worker = gathering->worker;

	if (gathering->is_for_a_call) {
		whole_call_gather(gathering, probe);
		return;
	}
	if (!go_on_from_the_aim(gathering, probe))
		return;
	gathering_begin_stop(gathering, probe);
	/* A stack of a later moment would put the samples too far back. */
	if (worker->copies.late_reads)
		return;
	look_back_to_samples(&worker->back, &probe->samples, worker->architecture, &worker->calibration);
	gathering->is_in_a_loop = is_in_a_loop(&worker->back, probe->state.rip);
	if (!wants_second_stop(gathering) || go_on_to_second_stop(gathering, probe))
		gather(gathering, probe);
}
