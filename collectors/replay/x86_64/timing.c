#include "collectors/replay/x86_64/timing.h"

#include <math.h>

#define SHORT_WINDOW 100e-6
#define INSTRUCTIONS_TO_TIME_ALONE 200000
#define LEAST_SECONDS 10e-6
/* What the first use of a block, and of a page that was copied, may cost in caches that have cooled. */
#define SECONDS_PER_BLOCK 40e-9
#define SECONDS_PER_PAGE 200e-9
#define MOST_COOLED_PAGES 256 /* a copy of a few MB empties L2, but not L3 */
/* The usual gains after a long pause, for a window that meets this much code and data. */
#define COOLING_OF_LARGE_WORK 400e-6
#define IMAGED_GAIN 0.12
#define SCOUTED_GAIN 0.6
#define LEAST_SCOUTED_GAIN 0.2
/* A line through brief windows cannot show that they are all slow just after a stop. */
#define COLD_START 5e-6
#define COLD_SHARE 0.3
#define DOUBT_LIMIT 0.4
#define WIDEST_DOUBT 0.8

struct halves {
	struct stretch early, late;
};

/* False if the midpoint does not divide the window into comparable parts. */
static bool find_halves(const struct timed_window *window, const struct calibration *calibration, double seconds,
			struct halves *halves)
{
	const struct waypoint_passage *midpoint = &window->result->waypoints[0];

	if (!window->probe->has_midpoint || midpoint->passes != 1 || window->probe->ending != END_BY_TIMER)
		return false;
	const struct stretch early = {midpoint->instructions, calibration_time_to_midpoint(calibration, window->probe)};
	const struct stretch late = {window->result->total.instructions - early.instructions, seconds - early.seconds};
	*halves = (struct halves){early, late};
	return early.instructions > 0 && late.instructions > 0 && early.seconds > 0 &&
	       late.seconds > early.seconds / 2 && late.seconds < early.seconds * 2;
}

double cooling_time(const struct timed_window *window)
{
	const struct window_result *result = window->result;
	double copied =
		window->tactic == TACTIC_IMAGED ? INFINITY : fmin(MOST_COOLED_PAGES, window->snapshot->likely.count);

	return SECONDS_PER_BLOCK * result->block_count + SECONDS_PER_PAGE * fmin(copied, result->page_count);
}

/* The late half may be slow too, which the midpoint cannot show. */
static void take_off_slow_start(const struct timed_window *window, const struct slow_start *slow_start,
				double usual_length, struct duration *duration)
{
	struct duration lost = slow_start_estimate(slow_start, cooling_time(window));
	/* It was measured over half a window, so one cut short by a system call has had only part of it. */
	double part = fmin(1, 2 * duration->seconds / usual_length);

	duration->seconds = fmax(duration->seconds / 2, duration->seconds - part * lost.seconds);
	duration->doubt = hypot(duration->doubt, part * hypot(lost.doubt, cooling_time(window)));
}

/* `timed` is what the window's clock showed. */
static void consult_odometer(const struct timed_window *window, double timed, double clock_hz, struct subject *subject,
			     struct duration *duration)
{
	double instructions = window->result->total.instructions;
	const struct odometer_window reading = {window->user_seconds, instructions, timed};
	struct odometer_speed speed = odometer_read(&subject->odometer, &reading, &window->snapshot->copies);

	if (speed.instructions_per_second > 0 && speed.instructions_per_second < MOST_INSTRUCTIONS_PER_CYCLE * clock_hz)
		*duration = odometer_correct(&subject->odometer, speed, instructions, *duration);
}

static struct recovery usual_recovery(const struct timed_window *window)
{
	double largeness = fmin(1, cooling_time(window) / COOLING_OF_LARGE_WORK);

	if (window->tactic == TACTIC_IMAGED)
		return (struct recovery){IMAGED_WINDOW, IMAGED_GAIN * largeness};
	return (struct recovery){LONGEST_SCOUTED_WINDOW,
				 LEAST_SCOUTED_GAIN + (SCOUTED_GAIN - LEAST_SCOUTED_GAIN) * largeness};
}

static void correct_for_cooling(const struct timed_window *window, const struct calibration *calibration,
				struct subject *subject, struct duration *duration)
{
	struct halves halves;
	bool halved = find_halves(window, calibration, duration->seconds, &halves);

	if (window->tactic == TACTIC_PLAIN) {
		struct slow_start *slow_start = window->disturbed ? &subject->disturbed_start : &subject->slow_start;

		if (halved)
			slow_start_learn(slow_start, halves.early, halves.late);
		take_off_slow_start(window, slow_start, subject->tactics.length, duration);
	} else {
		struct warming *warming =
			window->tactic == TACTIC_IMAGED ? &subject->after_image : &subject->after_scouting;
		struct recovery usual = usual_recovery(window);

		if (halved)
			warming_learn(warming, usual, halves.early, halves.late);
		*duration = warming_time(warming, usual, *duration);
	}
}

static bool is_cut_short(const struct timed_window *window)
{
	const struct probe *probe = window->probe;

	return window->tactic == TACTIC_PLAIN && probe->ending == END_BY_SYSTEM_CALL && !probe->has_midpoint &&
	       !probe->page_faults;
}

/* Its own time cannot decide this: where all windows are brief, that would keep just those whose stops were slow. */
static bool may_be_all_stops(const struct timed_window *window, const struct subject *subject)
{
	double instructions = window->result->total.instructions;

	if (window->probe->ending != END_BY_SYSTEM_CALL || instructions >= INSTRUCTIONS_TO_TIME_ALONE)
		return false;
	double usual = short_windows_usual_seconds(&subject->short_windows, instructions);
	return usual > 0 ? usual < SHORT_WINDOW : !window->probe->has_midpoint;
}

static bool is_sure_enough(struct duration duration)
{
	return duration.seconds > 0 && duration.doubt <= DOUBT_LIMIT * duration.seconds;
}

bool is_mostly_page_faults(const struct probe *probe, const struct calibration *calibration)
{
	struct duration left = calibration_user_time(calibration, probe);

	return probe->page_faults && left.doubt > WIDEST_DOUBT * left.seconds;
}

enum attempt_outcome time_window(const struct timed_window *window, const struct calibration *calibration,
				 struct subject *subject, struct duration *duration)
{
	*duration = calibration_user_time(calibration, window->probe);
	if (is_cut_short(window)) {
		const struct stretch whole = {window->result->total.instructions, window->probe->cpu_seconds};

		short_windows_add(&subject->short_windows, whole);
		struct duration fitted =
			short_windows_time(&subject->short_windows, whole, whole.seconds - duration->seconds);
		if (is_sure_enough(fitted)) {
			double cold = fmin(COLD_START, COLD_SHARE * fitted.seconds);

			*duration = (struct duration){fitted.seconds, hypot(fitted.doubt, cold)};
			return ATTEMPT_VERIFIED;
		}
		if (whole.seconds < SHORT_WINDOW && !is_sure_enough(*duration))
			return ATTEMPT_TOO_SHORT;
	}
	if (may_be_all_stops(window, subject))
		return ATTEMPT_TOO_SHORT;
	double timed = duration->seconds;
	if (timed < LEAST_SECONDS || duration->doubt > WIDEST_DOUBT * timed || !window->result->total.instructions)
		return ATTEMPT_TOO_SHORT;
	if (window->tactic == TACTIC_IMAGED && timed < SHORT_WINDOW)
		return ATTEMPT_TOO_COLD;
	correct_for_cooling(window, calibration, subject, duration);
	if (!isnan(window->user_seconds))
		consult_odometer(window, timed, calibration_clock_hz(calibration), subject, duration);
	return window->tactic != TACTIC_PLAIN && duration->doubt > WIDEST_DOUBT * duration->seconds ? ATTEMPT_TOO_COLD
												    : ATTEMPT_VERIFIED;
}
