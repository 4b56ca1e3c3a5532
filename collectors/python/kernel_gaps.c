#include "collectors/python/kernel_gaps.h"

#define LEAST_SAMPLES_IN_A_ROW 16

static void charge(const struct kernel_gaps *gaps, size_t depth, double seconds, struct stack_times *found)
{
	const struct function *frames[GAP_DEPTH_LIMIT];

	if (!seconds)
		return;
	for (size_t i = 0; i < depth; i++)
		frames[i] = stack_times_function(found, gaps->frames[i].symbol->name, gaps->frames[i].symbol->module);
	stack_times_add(found, (struct time_place){KERNEL_OTHER, "", "", frames, depth},
			(struct time_amount){.seconds = seconds});
}

/* The time of a frame that did not stay goes to its caller. */
static void settle(struct kernel_gaps *gaps, size_t index, struct stack_times *found)
{
	if (gaps->frames[index].samples >= LEAST_SAMPLES_IN_A_ROW)
		charge(gaps, index + 1, gaps->frames[index].seconds, found);
	else if (index)
		gaps->frames[index - 1].seconds += gaps->frames[index].seconds;
	gaps->frames[index].seconds = 0;
}

void kernel_gaps_note(struct kernel_gaps *gaps, struct gap_end end, struct stack_times *found)
{
	/* User time comes in whole samples, so this may be below zero; in a sum that cancels. */
	double seconds = gaps->cpu_time ? (end.cpu_time - gaps->cpu_time) - (end.user_time - gaps->user_time) : 0;
	size_t common = 0;

	while (common < gaps->depth && common < end.depth &&
	       gaps->frames[common].symbol == end.frames[end.depth - 1 - common])
		gaps->frames[common++].samples++;
	while (gaps->depth > common)
		settle(gaps, --gaps->depth, found);
	if (common)
		gaps->frames[common - 1].seconds += seconds;
	for (; gaps->depth < end.depth && gaps->depth < GAP_DEPTH_LIMIT; gaps->depth++)
		gaps->frames[gaps->depth] = (__typeof__(*gaps->frames)){end.frames[end.depth - 1 - gaps->depth], 1};
	gaps->cpu_time = end.cpu_time;
	gaps->user_time = end.user_time;
}

void kernel_gaps_end_interval(struct kernel_gaps *gaps, double user_time, struct stack_times *found)
{
	for (size_t i = gaps->depth; i--;)
		if (gaps->frames[i].samples >= LEAST_SAMPLES_IN_A_ROW)
			settle(gaps, i, found);
	gaps->user_time -= user_time;
}
