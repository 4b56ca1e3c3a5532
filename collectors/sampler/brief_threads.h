/*
 * An inherited timer fires after one, two, three... periods of its thread's life. Brief threads that all do the same
 * are thus met at the same few points, and a function can gain or lose a period in each, however many there are.
 */
#pragma once

#include "collectors/sampler/samples.h"
#include "collectors/tasks/tasks.h"

/* Sets the bias bounds of their hits, while these are still by thread. The period is in seconds. */
void brief_threads_bound_bias(struct samples *samples, const struct tasks *tasks, double period);
/* Says so if the threads born in the interval can have put much of its time in the wrong place. */
void brief_threads_explain(double births, double period, struct profile *interval);
