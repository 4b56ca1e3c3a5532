/* The window from a sample to the stop, replayed on memory as the stop found it. The replay may outlast the pause:
 * memory that has changed since only makes it fail. */
#include "collectors/replay/helper/gathering.h"

#include <math.h>

static struct tries *tries_of(const struct gathering *gathering)
{
	return gathering->is_in_a_loop ? &gathering->place->windows : &gathering->thread->places.windows;
}

bool window_is_due(struct gathering *gathering)
{
	const struct look_back *back = &gathering->worker->back;

	return back->count && (back->is_to_a_stop || tries_is_due(tries_of(gathering), FINDS_A_SPEED));
}

/* The shortest leg alone gives a rough one, since its interrupt takes about as long. So do iterations that grow. */
static bool has_a_good_speed(const struct gathering *gathering)
{
	return gathering->speed.agreeing > 1 && fabs(gathering->place->trend) < NARROW_DISTANCE;
}

static struct tries *long_tries_of(const struct gathering *gathering)
{
	return gathering->is_in_a_loop ? &gathering->place->long_windows : &gathering->thread->places.long_windows;
}

bool long_window_is_due(struct gathering *gathering)
{
	return gathering->worker->back.count > 1 &&
	       tries_is_due(long_tries_of(gathering), has_a_good_speed(gathering) ? IMPROVES_A_SPEED : FINDS_A_SPEED);
}

static double work_allowed(const struct gathering *gathering)
{
	return has_a_good_speed(gathering) ? BRIEF_WORK : LONGEST_WORK;
}

static bool has_worked_enough(void *context, uint64_t instructions)
{
	const struct gathering *gathering = context;

	(void)instructions;
	return gathering_has_worked(gathering, work_allowed(gathering));
}

enum span { FROM_FIRST_SAMPLE, FROM_SECOND_SAMPLE, BETWEEN_SAMPLES };

static struct duration duration_of(const struct look_back *back, enum span span)
{
	const struct duration *ages = back->ages;

	if (span != BETWEEN_SAMPLES)
		return ages[span];
	return (struct duration){ages[1].seconds - ages[0].seconds, ages[1].error - ages[0].error};
}

/* From the second sample to the stop, it passes the first on its way. */
static bool replay(struct gathering *gathering, enum span span, struct window_result *result)
{
	struct look_back *back = &gathering->worker->back;
	const struct code_place *place = gathering->place;
	unsigned from = span != FROM_FIRST_SAMPLE;
	double seconds = duration_of(back, span).seconds;
	struct waypoint waypoint = back->points[0];
	struct machine_state start = look_back_state(back, from, gathering->state),
			     first = look_back_state(back, 0, gathering->state);
	struct stack_copy at_end = span == BETWEEN_SAMPLES ? back->stacks[0] : (struct stack_copy){0};

	waypoint.latest = gathering_most_instructions(gathering, seconds - back->ages[0].seconds);
	gathering_begin_work(gathering);
	gathering_interpret(gathering,
			    (struct window){.start = &start,
					    .end = span == BETWEEN_SAMPLES ? &first : gathering->state,
					    .is_from_a_sample = !back->is_to_a_stop,
					    .instruction_limit = gathering_most_instructions(gathering, seconds),
					    .credible_from = place->rate_is_sure ? seconds * place->rate / 2 : 0,
					    .pages = page_copies_looking_back(&gathering->worker->copies,
									      back->stacks[from], at_end),
					    .waypoint = span == FROM_SECOND_SAMPLE ? &waypoint : NULL,
					    .is_out_of_time = has_worked_enough},
			    result);
	return result->outcome == WINDOW_VERIFIED && (span != FROM_SECOND_SAMPLE || result->passed_waypoint) &&
	       result->total.instructions;
}

static void learn(struct gathering *gathering, bool verified, enum window_outcome outcome)
{
	struct code_place *place = gathering->place;

	if (outcome == WINDOW_RED_ZONE) {
		/* A stop cools the caches, so two are the last resort. */
		place->needs_two_stops = !place->rate || tries_mostly_fail(&place->long_traces);
		return;
	}
	place->repeats = outcome == WINDOW_REPEATS || (place->repeats && !verified);
	if (gathering->worker->back.is_to_a_stop) {
		tries_note(&place->two_stops, verified);
		return;
	}
	tries_note(&gathering->thread->places.windows, verified);
	if (gathering->is_in_a_loop)
		tries_note(&place->windows, verified);
	place->needs_two_stops = outcome == WINDOW_REPEATS || tries_mostly_fail(&place->windows);
}

/* The readings of the counters stay, or they would seem to be read only where windows fail. */
static void take_as_evidence(struct gathering *gathering, enum span span, const struct window_result *result)
{
	struct worker *worker = gathering->worker;
	double instructions = result->total.instructions;
	struct duration duration = duration_of(&worker->back, span);

	gathering_describe(gathering, result);
	/* A long interrupt leaves next to nothing of a short leg, and no second leg is there to show that. */
	if (span == FROM_SECOND_SAMPLE || worker->back.is_to_a_stop ||
	    (gathering_fits_the_models(gathering, duration.seconds) && !gathering_is_cramped_by_calls(gathering))) {
		gathering_set_time(gathering, STRETCH_WINDOW, instructions, duration);
	} else {
		gathering->stretch.kind = STRETCH_TRACE;
		gathering->outcome = ATTEMPT_UNTIMED;
	}
	/* By the stop, the thread may be in another of libftrace's regions. */
	if (span == BETWEEN_SAMPLES)
		gathering->stretch.time = worker->back.times[0];
	if (span == FROM_SECOND_SAMPLE)
		look_back_calibrate(&worker->back, instructions - result->before_waypoint, instructions,
				    &worker->calibration);
}

static bool try_window(struct gathering *gathering, enum span span, struct window_result *result)
{
	bool verified = replay(gathering, span, result);

	if (span == FROM_SECOND_SAMPLE)
		tries_note(long_tries_of(gathering),
			   verified && !gathering_has_worked(gathering, work_allowed(gathering)));
	if (verified)
		take_as_evidence(gathering, span, result);
	return verified;
}

/*
 * Where windows usually verify, one that does not has met a change in memory, such as a caller's counter beyond the
 * sampled stack. The leg before it has then probably met none.
 */
static bool has_met_a_change(const struct gathering *gathering, enum window_outcome outcome)
{
	return gathering->worker->back.count > 1 && outcome != WINDOW_REPEATS && outcome != WINDOW_UNPREDICTABLE &&
	       outcome != WINDOW_RED_ZONE && !gathering_has_worked(gathering, LONGEST_WORK) &&
	       !tries_mostly_fail(tries_of(gathering));
}

/* The longer window is the better timed, but the likelier to take too long or to depend on memory that has changed. */
static void find_a_speed(struct gathering *gathering)
{
	struct window_result result;
	bool verified =
		(long_window_is_due(gathering) && try_window(gathering, FROM_SECOND_SAMPLE, &result)) ||
		try_window(gathering, FROM_FIRST_SAMPLE, &result) ||
		(has_met_a_change(gathering, result.outcome) && try_window(gathering, BETWEEN_SAMPLES, &result));

	if (gathering->keeps_used_pages)
		used_pages_note(&gathering->thread->used, &result);
	else
		learn(gathering, verified, result.outcome);
	if (!verified && gathering->outcome == ATTEMPT_UNTIMED && result.outcome != WINDOW_RED_ZONE)
		gathering->outcome = result.outcome == WINDOW_REPEATS ? ATTEMPT_SPINNING : ATTEMPT_DIVERGED;
}

void window_gather(struct gathering *gathering)
{
	if (gathering->outcome == ATTEMPT_VERIFIED)
		try_window(gathering, FROM_SECOND_SAMPLE, &(struct window_result){0});
	else
		find_a_speed(gathering);
}
