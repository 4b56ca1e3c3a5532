/* How a function's or a region's row divides into rows for threads, or for ranks if there are several. */
#pragma once

#include "model/profile.h"

struct share {
	const struct thread *thread;
	const struct tally *tally;
	int thread_number; /* in order of creation; -1 for the ended threads */
};

struct breakdown {
	bool by_rank;
	struct map shares; /* of each function and region, in the order of their rows */
};

/* Consecutive shares that make one row. */
struct part {
	const struct share *shares;
	size_t count;
	const char *name;
};

void breakdown_init(struct breakdown *breakdown, const struct profile *profile);
void breakdown_deinit(struct breakdown *breakdown);
struct part breakdown_whole(const struct breakdown *breakdown, const struct function *function);
/* Visits nothing for a function that ran on one thread of one process. */
void breakdown_visit(const struct breakdown *breakdown, const struct function *function,
		     void (*visit)(struct part part, void *context), void *context);
