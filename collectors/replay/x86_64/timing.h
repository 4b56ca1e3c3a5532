/* How long a verified window would have taken if the thread had never been stopped. */
#pragma once

#include "collectors/replay/x86_64/calibration.h"
#include "collectors/replay/x86_64/subjects.h"

#define MOST_INSTRUCTIONS_PER_CYCLE 8

struct timed_window {
	enum tactic tactic;
	const struct probe *probe;
	const struct window_result *result;
	const struct snapshot *snapshot;
	double user_seconds; /* of the thread at the first stop; NaN if it was not read */
	bool disturbed;
};

/* Roughly, the seconds that caches cooled by the pause may have added. */
double cooling_time(const struct timed_window *window);
/* The time that is left is then anyone's guess, so the window is not worth interpreting. */
bool is_mostly_page_faults(const struct probe *probe, const struct calibration *calibration);
/* Also learns from the window. Returns ATTEMPT_VERIFIED, or why the time is of no use. */
enum attempt_outcome time_window(const struct timed_window *window, const struct calibration *calibration,
				 struct subject *subject, struct duration *duration);
