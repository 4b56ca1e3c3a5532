/* What a native function does in a second, when it is called in one context: under certain Python frames. */
#pragma once

#include "model/tally.h"

struct context_rates {
	struct tally tally;  /* to deinit; its whole error is in the bounds, since it is used again and again */
	bool is_own;	     /* measured in that context, rather than in any */
	bool is_timed;	     /* rather than only traced */
	bool calls_are_long; /* so that a measurement held little but one call */
};
