/* After a long pause a thread is slow for its whole window. How fast it recovers shows how slow. */
#pragma once

#include "collectors/replay/x86_64/stretch.h"

/* Zeroed is empty. */
struct warming {
	double sum, squares, weight; /* of the gains from first half to second; these fade */
};

/* What to expect of one kind of pause, while a thread's own windows are few or disagree. */
struct recovery {
	double full_length; /* of its windows */
	double gain;	    /* the logarithm of the ratio of their halves' speeds */
};

void warming_learn(struct warming *warming, struct recovery usual, struct stretch early, struct stretch late);
/* What the window would have taken with no pause before it. */
struct duration warming_time(const struct warming *warming, struct recovery usual, struct duration timed);
