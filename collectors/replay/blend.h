/* A weighted set of windows that stands for some user time, and what it says of each function. */
#pragma once

#include "collectors/replay/evidence.h"

struct blended_window {
	const struct kept_window *window;
	double seconds; /* of user time that it stands for */
	double earlier; /* and has stood for in earlier intervals, in the same rows */
	double doubt;	/* relative */
};

struct blended_row {
	double seconds; /* that the windows put here */
	double sums[MEASURE_COUNT], variances[MEASURE_COUNT];
	double doubt;	/* relative */
	double squares; /* of each window's seconds here */
};

struct blended_function {
	const struct known_function *function;
	double sampled; /* the time to be explained */
	double covered; /* the part of it that the windows can stand for */
	double stalled; /* the part of it that may be waiting for a miss */
	struct blended_row row;
};

/* Zeroed is empty. */
struct blend {
	ARRAY(struct blended_window) windows;
	ARRAY(struct blended_function) functions;
	ARRAY(size_t) positions; /* in `functions`, counting from 1, by a known function's index */
	struct blended_row all;
};

void blend_deinit(struct blend *blend);
void blend_clear(struct blend *blend);
/* Finds or adds. The address lasts until the next function or window is added. */
struct blended_function *blend_function(struct blend *blend, const struct known_function *function);
void blend_add_window(struct blend *blend, struct blended_window window);

/*
 * Turns the windows' seconds from relative weights into real ones, such that each function has the time that was
 * sampled in it. That corrects for windows that failed or came too seldom. Sets `covered`.
 */
void blend_match_samples(struct blend *blend, double sample_period);
/* Fills in the rows. The variances are what this use of the windows adds to those of their earlier uses. */
void blend_sum(struct blend *blend);
/*
 * Weighing whole windows cannot give its time to a function that only ever has a small part of one. Where the samples
 * leave no doubt of that, this moves the time to its row from the others.
 */
void blend_make_up_shortfalls(struct blend *blend, double sample_period);
