/* Entering blends in a profile, as quantities with their errors. */
#pragma once

#include "collectors/replay/blend.h"

struct booking {
	struct profile *interval;
	double sample_period, clock_hz;
};

void book_cycles(const struct booking *booking, const struct sampled_time *time);
/* Zeros for the arithmetic and the misses. How many instructions a waiting thread runs stays unknown. */
void book_idle(const struct booking *booking, const struct sampled_time *time);
/* Adds to all four levels, apart from the scatter of windows in the two that sum over threads. */
void book_thread(const struct booking *booking, struct thread *thread, const struct blend *blend);
/* Shares each function's data-miss time among its samples that may have waited for a miss. Call it last. */
void book_miss_sites(const struct booking *booking, const struct evidence *evidence, const struct sampled_time *times,
		     size_t count);
/* Adds that scatter, from a blend of every thread's windows: threads that share a window share its error. */
void book_shared_scatter(const struct booking *booking, const struct blend *blend);
