#include "collectors/replay/x86_64/timing.h"

#include <math.h>

#define SHORT_WINDOW 100e-6
#define INSTRUCTIONS_TO_TIME_ALONE 200000
#define LEAST_SECONDS 10e-6
#define MOST_INSTRUCTIONS_PER_CYCLE 7
/* What the first use of a block, and of a page that was copied, may cost in caches that have cooled. */
#define SECONDS_PER_BLOCK 40e-9
#define SECONDS_PER_PAGE 200e-9
#define SCOUTING_COOLS 5 /* times as much */
#define SLOWDOWN_KEPT 0.9
#define SLOWDOWN_DOUBT 0.25
#define DOUBT_LIMIT 0.4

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

double cooling_time(const struct timed_window *window)
{
	const struct window_result *result = window->result;

	return SECONDS_PER_BLOCK * result->block_count +
	       SECONDS_PER_PAGE * fmin(window->snapshot->likely.count, result->page_count);
}

/* The late half may be slow too, which the midpoint cannot show. */
static void take_off_slow_start(const struct timed_window *window, const struct tactics *tactics,
				struct duration *duration)
{
	struct duration lost = slow_start_estimate(&tactics->slow_start, cooling_time(window));
	/* It was measured over half a window, so one cut short by a system call has had only part of it. */
	double part = fmin(1, 2 * duration->seconds / tactics->length[TACTIC_PLAIN]);

	duration->seconds = fmax(duration->seconds / 2, duration->seconds - part * lost.seconds);
	duration->doubt = hypot(duration->doubt, part * hypot(lost.doubt, cooling_time(window)));
}

/* While no word can be trusted, windows are taken to be as much too slow as they were when one could. */
static enum attempt_outcome time_by_odometer(const struct timed_window *window, double clock_hz,
					     struct subject *subject, struct duration *duration)
{
	const struct odometer_window reading = {window->user_seconds, window->result->total.instructions,
						duration->seconds};
	struct odometer_speed speed = odometer_read(&subject->odometer, &reading, &window->snapshot->copies);
	struct slowdown *slowdown = &subject->tactics.slowdown;

	slowdown->timed_seconds *= SLOWDOWN_KEPT;
	slowdown->true_seconds *= SLOWDOWN_KEPT;
	slowdown->weight *= SLOWDOWN_KEPT;
	if (speed.instructions_per_second > 0 &&
	    speed.instructions_per_second < MOST_INSTRUCTIONS_PER_CYCLE * clock_hz && speed.doubt < DOUBT_LIMIT) {
		duration->seconds = reading.instructions / speed.instructions_per_second;
		duration->doubt = duration->seconds * speed.doubt;
		slowdown->timed_seconds += reading.seconds;
		slowdown->true_seconds += duration->seconds;
		slowdown->weight++;
	} else if (slowdown->weight >= 1) {
		duration->seconds *= slowdown->true_seconds / slowdown->timed_seconds;
		duration->doubt = duration->seconds * SLOWDOWN_DOUBT;
	} else {
		duration->doubt += SCOUTING_COOLS * cooling_time(window);
	}
	return duration->doubt > DOUBT_LIMIT * duration->seconds ? ATTEMPT_TOO_COLD : ATTEMPT_VERIFIED;
}

static bool is_short(const struct probe *probe)
{
	return probe->ending == END_BY_SYSTEM_CALL && !probe->has_midpoint && !probe->page_faults &&
	       probe->cpu_seconds < SHORT_WINDOW;
}

static enum attempt_outcome time_short_window(struct short_windows *windows, struct stretch window,
					      struct duration *duration)
{
	short_windows_add(windows, window);

	struct duration fitted = short_windows_time(windows, window.instructions);
	/* A short window that seems long enough to time by itself may only have had a slow stop. */
	if (fitted.doubt <= DOUBT_LIMIT * fitted.seconds || window.instructions < INSTRUCTIONS_TO_TIME_ALONE)
		*duration = fitted;
	return duration->seconds > 0 && duration->doubt <= DOUBT_LIMIT * duration->seconds ? ATTEMPT_VERIFIED
											   : ATTEMPT_TOO_SHORT;
}

enum attempt_outcome time_window(const struct timed_window *window, const struct calibration *calibration,
				 struct subject *subject, struct duration *duration)
{
	*duration = calibration_user_time(calibration, window->probe);
	if (window->tactic == TACTIC_PLAIN && is_short(window->probe))
		return time_short_window(
			&subject->short_windows,
			(struct stretch){window->result->total.instructions, window->probe->cpu_seconds}, duration);
	if (duration->seconds < LEAST_SECONDS)
		return ATTEMPT_TOO_SHORT;
	if (window->tactic == TACTIC_SCOUTED)
		return time_by_odometer(window, calibration_clock_hz(calibration), subject, duration);
	learn_slow_start(window, calibration, &subject->tactics.slow_start, duration->seconds);
	take_off_slow_start(window, &subject->tactics, duration);
	return ATTEMPT_VERIFIED;
}
