#include "collectors/replay/x86_64/timing.h"

#include <math.h>

/* With fewer instructions, or less time, a window's time is mostly the noise of its stops. */
#define LEAST_INSTRUCTIONS 2000
#define LEAST_SECONDS 2e-6
#define MOST_INSTRUCTIONS_PER_CYCLE 7
/* What the first use of a block or a page may cost once a long pause has cooled the caches. */
#define FIRST_USE_SECONDS 100e-9
#define COLD_DOUBT_LIMIT 0.35

static void learn_slow_start(const struct timed_window *window, const struct calibration *calibration,
			     struct slow_start *slow_start, double seconds)
{
	const struct waypoint_passage *midpoint = &window->result->waypoints[0];

	if (!window->probe->has_midpoint || midpoint->passes != 1 || window->probe->ending != END_BY_TIMER)
		return;
	const struct stretch early = {midpoint->instructions, calibration_time_to_midpoint(calibration, window->probe)};
	const struct stretch late = {window->result->total.instructions - early.instructions, seconds - early.seconds};
	if (early.seconds > 0 && late.seconds > early.seconds / 2 && late.seconds < early.seconds * 2)
		slow_start_learn(slow_start, early, late);
}

static void take_off_slow_start(const struct tactics *tactics, enum tactic tactic, struct duration *duration)
{
	struct duration lost = slow_start_estimate(&tactics->slow_start[tactic]);
	/* It was measured over half a window, so one cut short by a system call has had only part of it. */
	double part = fmin(1, 2 * duration->seconds / tactics->length[tactic]);

	duration->seconds = fmax(duration->seconds / 2, duration->seconds - part * lost.seconds);
	duration->doubt = hypot(duration->doubt, part * lost.doubt);
}

static struct odometer_speed read_odometer(const struct timed_window *window, struct odometer *odometer, double seconds)
{
	const struct odometer_window reading = {window->user_seconds, window->result->total.instructions, seconds};

	MAP_FOR_EACH (const struct page_copy, copy, &window->snapshot->copies)
		if (copy->at_start && copy->at_end)
			odometer_read_page(odometer, &reading, copy->address, copy->at_start, copy->at_end);
	return odometer_end_window(odometer);
}

enum attempt_outcome time_window(const struct timed_window *window, const struct calibration *calibration,
				 struct subject *subject, struct duration *duration)
{
	const struct window_result *result = window->result;
	double instructions = result->total.instructions;

	*duration = calibration_user_time(calibration, window->probe);
	if (duration->seconds < LEAST_SECONDS ||
	    (window->probe->ending == END_BY_SYSTEM_CALL && instructions < LEAST_INSTRUCTIONS))
		return ATTEMPT_TOO_SHORT;
	learn_slow_start(window, calibration, &subject->tactics.slow_start[window->tactic], duration->seconds);
	take_off_slow_start(&subject->tactics, window->tactic, duration);
	if (window->tactic == TACTIC_PLAIN)
		return ATTEMPT_VERIFIED;

	struct odometer_speed speed = read_odometer(window, &subject->odometer, duration->seconds);
	if (speed.instructions_per_second > 0 &&
	    speed.instructions_per_second < MOST_INSTRUCTIONS_PER_CYCLE * calibration_clock_hz(calibration)) {
		duration->seconds = instructions / speed.instructions_per_second;
		duration->doubt = duration->seconds * speed.doubt;
		return ATTEMPT_VERIFIED;
	}
	duration->doubt = hypot(duration->doubt, FIRST_USE_SECONDS * (result->block_count + result->page_count));
	return duration->doubt > COLD_DOUBT_LIMIT * duration->seconds ? ATTEMPT_TOO_COLD : ATTEMPT_VERIFIED;
}
