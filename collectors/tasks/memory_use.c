#include "collectors/tasks/memory_use.h"

#include <math.h>
#include <unistd.h>

/* A figure with more doubt than this share is marked as an estimate. */
#define SMALL_DOUBT 0.1

static bool has_memory(const struct process *process)
{
	return process && !process->ended && process->resident_bytes > 0;
}

/* A forked child shares its parent's pages, except those that it has added, or copied in a page fault. */
static double own_anonymous_bytes(struct process *process, const struct map *processes)
{
	const struct process *parent = map_find(processes, &process->parent, sizeof(pid_t));
	double all = process->anonymous_bytes;

	if (!process->forked || !has_memory(parent))
		return all;
	process->inherited_bytes = fmin(process->inherited_bytes ?: all, fmin(all, parent->anonymous_bytes));
	return fmin(all, fmax(all - process->inherited_bytes, process->own[USAGE_FAULTS] * getpagesize()));
}

void memory_use_track(struct memory_use *peak, const struct map *processes)
{
	struct memory_use now = {0};
	double mapped = 0, largest = 0;

	MAP_FOR_EACH (struct process, process, processes) {
		if (!has_memory(process))
			continue;
		now.least += process->forked ? 0 : process->anonymous_bytes;
		now.likely += own_anonymous_bytes(process, processes);
		now.most += process->resident_bytes;
		/* Files and shared memory are mostly the same ones in each process. */
		mapped = fmax(mapped, process->resident_bytes - process->anonymous_bytes);
		largest = fmax(largest, process->peak_bytes);
	}
	peak->least = fmax(peak->least, fmax(largest, now.least + mapped));
	peak->likely = fmax(peak->likely, fmax(largest, now.likely + mapped));
	peak->most = fmax(peak->most, fmax(largest, now.most));
}

struct amount memory_use_amount(struct memory_use use)
{
	double doubt = fmax(use.most - use.likely, use.likely - use.least);

	return (struct amount){use.likely, .bias_bound = doubt,
			       .source = doubt > SMALL_DOUBT * use.likely ? SOURCE_ESTIMATED : SOURCE_OS};
}
