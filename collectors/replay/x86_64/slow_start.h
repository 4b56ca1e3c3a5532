/* The time that windows lose at their start, while caches and branch predictors recover from a brief pause. */
#pragma once

#include "collectors/replay/x86_64/stretch.h"

/* Zeroed is empty. */
struct slow_start {
	double sum, squares, weight; /* these fade */
};

/* From the two halves of one window. */
void slow_start_learn(struct slow_start *slow_start, struct stretch early, struct stretch late);
/* `cooling` is the most that is to be expected, and counts while the windows are few or disagree. */
struct duration slow_start_estimate(const struct slow_start *slow_start, double cooling);
