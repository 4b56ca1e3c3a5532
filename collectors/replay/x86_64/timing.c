#include "collectors/replay/x86_64/timing.h"

#include <math.h>

#define SHORT_WINDOW 100e-6
#define INSTRUCTIONS_TO_TIME_ALONE 200000
#define LEAST_SECONDS 10e-6
#define MOST_INSTRUCTIONS_PER_CYCLE 7
/* What the first use of a block, or after a long pause of a page too, may cost in caches that have cooled. */
#define BLOCK_SECONDS_AFTER_SHORT_PAUSE 40e-9
#define SECONDS_AFTER_LONG_PAUSE 100e-9
#define SECONDS_PER_COPIED_PAGE 350e-9
#define DOUBT_WORTH_AN_ODOMETER 0.08
#define ODOMETER_WINDOWS 8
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

static void take_off_slow_start(const struct tactics *tactics, enum tactic tactic, struct duration *duration)
{
	struct duration lost = slow_start_estimate(&tactics->slow_start[tactic]);
	/* It was measured over half a window, so one cut short by a system call has had only part of it. */
	double part = fmin(1, 2 * duration->seconds / tactics->length[tactic]);

	duration->seconds = fmax(duration->seconds / 2, duration->seconds - part * lost.seconds);
	duration->doubt = hypot(duration->doubt, part * lost.doubt);
}

double cold_doubt(const struct timed_window *window)
{
	const struct window_result *result = window->result;

	if (window->tactic == TACTIC_PLAIN)
		return BLOCK_SECONDS_AFTER_SHORT_PAUSE * result->block_count;
	return SECONDS_AFTER_LONG_PAUSE * (result->block_count + result->page_count);
}

/* Copying a page can move its lines to a distant core's cache, and that slows both halves of the window alike. */
static double copying_doubt(const struct timed_window *window)
{
	return SECONDS_PER_COPIED_PAGE * fmin(window->snapshot->likely_written, window->result->page_count);
}

/* While no word can be trusted, windows are taken to be as much too slow as they were when one could. */
static void consult_odometer(const struct timed_window *window, double clock_hz, struct subject *subject,
			     struct duration *duration)
{
	const struct odometer_window reading = {window->user_seconds, window->result->total.instructions,
						duration->seconds};
	struct odometer_speed speed = odometer_read(&subject->odometer, &reading, &window->snapshot->copies);
	struct slowdown *slowdown = &subject->tactics.slowdown[window->tactic];
	double doubt = duration->doubt / duration->seconds;

	slowdown->timed_seconds *= SLOWDOWN_KEPT;
	slowdown->true_seconds *= SLOWDOWN_KEPT;
	slowdown->weight *= SLOWDOWN_KEPT;
	if (speed.instructions_per_second > 0 &&
	    speed.instructions_per_second < MOST_INSTRUCTIONS_PER_CYCLE * clock_hz &&
	    speed.doubt < fmin(doubt, SLOWDOWN_DOUBT)) {
		duration->seconds = reading.instructions / speed.instructions_per_second;
		duration->doubt = duration->seconds * speed.doubt;
		slowdown->timed_seconds += reading.seconds;
		slowdown->true_seconds += duration->seconds;
		slowdown->weight++;
	} else if (slowdown->weight >= 1 && doubt > DOUBT_WORTH_AN_ODOMETER) {
		duration->seconds *= slowdown->true_seconds / slowdown->timed_seconds;
		duration->doubt = duration->seconds * fmin(doubt, SLOWDOWN_DOUBT);
	}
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
	learn_slow_start(window, calibration, &subject->tactics.slow_start[window->tactic], duration->seconds);
	take_off_slow_start(&subject->tactics, window->tactic, duration);
	duration->doubt = hypot(duration->doubt, cold_doubt(window) + copying_doubt(window));
	if (duration->doubt > DOUBT_WORTH_AN_ODOMETER * duration->seconds)
		subject->odometer_windows_left = ODOMETER_WINDOWS;
	else if (subject->odometer_windows_left)
		subject->odometer_windows_left--;
	if (!isnan(window->user_seconds))
		consult_odometer(window, calibration_clock_hz(calibration), subject, duration);
	return window->tactic == TACTIC_SCOUTED && duration->doubt > DOUBT_LIMIT * duration->seconds ? ATTEMPT_TOO_COLD
												     : ATTEMPT_VERIFIED;
}
