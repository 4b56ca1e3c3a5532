#include "collectors/python/due_sample.h"

#include <math.h>

/* For a sample's interrupt to come. */
#define GRACE 100e-6
/* A check waits for the end of a call that cannot be preempted. One that is later has waited for a CPU. */
#define LATEST 1e-3
#define MOST_EARLY_CHECKS 8

struct due_sample due_sample_after(double cpu_time, double period)
{
	return (struct due_sample){period, cpu_time + period, period + GRACE};
}

double due_sample_check(struct due_sample *sample, double cpu_time)
{
	double late = cpu_time - sample->due, missed = late < 0 ? 0 : 1 + floor(late / sample->period);

	sample->due += missed * sample->period;
	sample->early_checks = missed > 0 ? 0 : sample->early_checks + 1;
	sample->wait = sample->early_checks < MOST_EARLY_CHECKS ? sample->due - cpu_time + GRACE : INFINITY;
	/* A thread that has missed several has stayed in the kernel. */
	return late < LATEST || missed > 1 ? missed * sample->period : 0;
}
