#include "collectors/python/kernel_gaps.h"

#define LEAST_SAMPLES_IN_A_ROW 6

/* The time of a frame that did not stay goes to its caller. */
static void settle(struct kernel_gaps *gaps, size_t index, struct stack_times *found)
{
	const struct function *frames[GAP_DEPTH_LIMIT];
	double seconds = gaps->frames[index].seconds;

	gaps->frames[index].seconds = 0;
	if (gaps->frames[index].samples < LEAST_SAMPLES_IN_A_ROW) {
		if (index)
			gaps->frames[index - 1].seconds += seconds;
		return;
	}
	if (!seconds)
		return;
	for (size_t i = 0; i <= index; i++)
		frames[i] = stack_times_function(found, gaps->frames[i].symbol->name, gaps->frames[i].symbol->module);
	stack_times_add(found, (struct time_place){KERNEL_OTHER, "", "", frames, index + 1},
			(struct time_amount){.seconds = seconds});
}

void kernel_gaps_note(struct kernel_gaps *gaps, const struct symbol *const *frames, size_t depth, double cpu_time,
		      double user_time, struct stack_times *found)
{
	size_t common = 0;

	while (common < gaps->depth && common < depth && gaps->frames[common].symbol == frames[depth - 1 - common])
		gaps->frames[common++].samples++;
	while (gaps->depth > common)
		settle(gaps, --gaps->depth, found);
	/* User time comes in whole samples, so a gap may be below zero; in a sum that cancels. */
	if (common)
		gaps->frames[common - 1].seconds += (cpu_time - gaps->cpu_time) - (user_time - gaps->user_time);
	for (; gaps->depth < depth && gaps->depth < GAP_DEPTH_LIMIT; gaps->depth++)
		gaps->frames[gaps->depth] = (__typeof__(*gaps->frames)){frames[depth - 1 - gaps->depth], 1};
	gaps->cpu_time = cpu_time;
	gaps->user_time = user_time;
}

void kernel_gaps_end_interval(struct kernel_gaps *gaps, double user_time, struct stack_times *found)
{
	for (size_t i = gaps->depth; i--;)
		if (gaps->frames[i].samples >= LEAST_SAMPLES_IN_A_ROW)
			settle(gaps, i, found);
	gaps->user_time -= user_time;
}
