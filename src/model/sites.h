/* Code with no file is known by its address, which differs in each process, so its sites would grow without end. */
#pragma once

#include "model/profile.h"

#define FILELESS_SITE_LIMIT 40000
#define FOLDED_SITE_OFFSET 0 /* where there is never code */

/* Beyond the limit, folds the lighter half of those sites into one for each function. */
void sites_prune(struct profile *profile);
