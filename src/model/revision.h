/* Correcting estimates of earlier intervals, once there is more evidence for them. */
#pragma once

#include "model/profile.h"

/* Adds the amounts of the total, the threads, the functions, the loops and the cells, each so many times. */
void profile_add_amounts(struct profile *into, const struct profile *from, double times);
/* As profile_append(), for the profile that has had every interval of its run, and so can take their revisions. */
void profile_continue_run(struct profile *whole, const struct profile *interval);
