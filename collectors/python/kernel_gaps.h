/*
 * The kernel time that passes between the preloaded timer's samples of user time. Only frames that stay for many
 * samples in a row are charged with it, as a brief call of something else may lie between any two.
 */
#pragma once

#include "model/stack_times.h"
#include "symbols/symbol.h"

#define GAP_DEPTH_LIMIT 48

/* Zeroed is ready. */
struct kernel_gaps {
	double cpu_time, user_time; /* at the last sample; the first is 0 before that */
	size_t depth;
	struct {
		const struct symbol *symbol;
		unsigned samples; /* in a row */
		double seconds;
	} frames[GAP_DEPTH_LIMIT]; /* from the outermost */
};

struct gap_end {
	const struct symbol *const *frames; /* from the innermost */
	size_t depth;
	double cpu_time, user_time;
};

/* What is settled goes to `found`. */
void kernel_gaps_note(struct kernel_gaps *gaps, struct gap_end end, struct stack_times *found);
/* `user_time` counts from 0 again afterwards. */
void kernel_gaps_end_interval(struct kernel_gaps *gaps, double user_time, struct stack_times *found);
