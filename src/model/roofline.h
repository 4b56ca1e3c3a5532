/* The most that one core of the machine can do, as --roofline measured it. */
#pragma once

#include <stdbool.h>

#define ROOFLINE_TOPIC "roofline" /* of the note that lists the ceilings */

enum ceiling_id {
	CEILING_SCALAR, /* in double precision, as is the next */
	CEILING_VECTOR,
	CEILING_VECTOR_SINGLE,
	CEILING_L1, /* the first bandwidth */
	CEILING_L2,
	CEILING_L3,
	CEILING_MEMORY,
	CEILING_COUNT
};

struct ceiling {
	double rate;	    /* FLOPs, or bytes named by loads and stores, per second of CPU time; 0 if not measured */
	double working_set; /* of a bandwidth, in bytes */
};

/* Zeroed is unmeasured. */
struct roofline {
	int vector_bits;
	struct ceiling ceilings[CEILING_COUNT];
};

struct ceiling_info {
	const char *key, *name, *unit; /* the unit is that of the rate / 10^9 */
};

const struct ceiling_info *ceiling_info(enum ceiling_id id);

static inline bool roofline_measured(const struct roofline *roofline)
{
	return roofline->vector_bits;
}
