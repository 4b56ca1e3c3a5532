/*
 * After a pause of milliseconds a thread runs on cold caches for longer than a window lasts. Its two halves show how
 * fast it is recovering, and from that, how fast it would have been.
 */
#pragma once

#include "collectors/replay/x86_64/stretch.h"

/* Zeroed is empty. Sums that fade, of the logarithm of the late half's speed over the early half's. */
struct warming {
	double sum, squares, weight;
};

/* `cooling` is roughly what a brief pause would have cost the window. */
void warming_learn(struct warming *warming, struct stretch early, struct stretch late, double cooling);
/* What a window would have taken with no pause before it. */
struct duration warming_time(const struct warming *warming, struct duration timed, double cooling);
