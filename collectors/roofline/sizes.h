/* How much data fits each level of the memory hierarchy but not the one before it. */
#pragma once

#include "model/roofline.h"

#define WORKING_SET_LIMIT (1024.0 * 1024 * 1024)

struct working_sets {
	double bytes[CEILING_COUNT];	    /* 0 for arithmetic, and for a level that cannot be measured */
	const char *reasons[CEILING_COUNT]; /* why not; NULL for a level that the CPU does not have */
};

/* `root` is put before /proc and /sys; "" but in tests. */
struct working_sets working_sets_for(const char *root, int cpu);
