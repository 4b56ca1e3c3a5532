/* What a rank is called, and the two ways in which a profile gets its ranks. */
#pragma once

#include "model/profile.h"

struct rank_name {
	char text[24];
};

struct rank_name rank_name(struct rank_id id); /* universe.rank */

/* For an interval of a whole job, once `thread->rank` is set: a rank gets its threads' sums and their longest life. */
void ranks_sum_threads(struct profile *interval);
/* For a run that is one rank, once it is complete: the rank gets every thread, the total and the host. */
void ranks_make_one(struct profile *profile, struct rank_id id, int world_size);
