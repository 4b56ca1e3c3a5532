/* A function's samples, laid over its listing. */
#pragma once

#include "inspect/listing.h"
#include "model/profile.h"

struct warmth {
	double seconds, miss_seconds;
};

struct row_heat {
	struct warmth warmth; /* with that of the code inlined at this line */
	int hottest_step;     /* or else its first; NOWHERE for a row without code */
	int typical_step; /* its hottest vector or scalar floating-point one, unless those take little of its time */
	double typed_seconds; /* in all such instructions */
	bool in_hot_loop;
};

/* Zeroed is empty. */
struct heat {
	struct warmth *steps;
	struct row_heat *rows;
	double seconds, samples; /* the function's in all */
	double unlisted_seconds; /* in another file, or in code that the listing lacks */
	int hot_loop;		 /* the one with most time outside the loops within it, or NOWHERE */
	double loop_seconds;
	int focus; /* the hottest step of that loop, or else of all */
};

/* The function is NULL if it has not run in this profile. */
void heat_measure(struct heat *heat, const struct listing *listing, const struct profile *profile,
		  const struct function *function);
/* Makes the machine loop at that address the hot one, if the listing has it. */
void heat_choose_loop(struct heat *heat, const struct listing *listing, uint64_t address);
void heat_deinit(struct heat *heat);
/* The line with most time, outside the system's headers; NULL if no sample has a line. */
const struct code_line *heat_hottest_line(const struct heat *heat, const struct listing *listing);
