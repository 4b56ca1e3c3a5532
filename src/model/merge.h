/* Adding profiles together. */
#pragma once

#include "model/profile.h"

#define MERGE_TOPIC "merge" /* of the note which says that a profile is several runs side by side */

/* Beyond this many, the ended threads with the least CPU time are folded into one row. */
#define ENDED_THREAD_LIMIT 256

/* Adds the interval that follows `whole` in time. Folding may remove thread rows from `whole`. */
void profile_append(struct profile *whole, const struct profile *interval);
/* Adds a run that went on beside it, such as another rank. Into an empty profile, this makes a copy. */
void profile_merge(struct profile *into, const struct profile *other);
