/* Puts a worker's stack under the callers that opened its region, which only the opening thread's own stacks show. */
#pragma once

#include "collectors/openmp/doings.h"

/* What one process has shown so far. Zeroed is empty. */
struct openers {
	struct map bodies; /* const struct symbol *, by the address of the call that opens the region */
	struct map paths;  /* struct known_path, by body */
	struct map levels; /* struct body_levels, by body */
	bool nests, has_inner_workers;
};

void openers_deinit(struct openers *openers);
/* Sets `is_outer`, which tells a team's own workers from those of the regions within its own. */
void openers_find_outer_workers(struct openers *openers, const member_list *members);
/* Changes the frames of the workers' running stacks, and notes each worker's master. */
void openers_give_callers(struct openers *openers, const member_list *members);

/* For workers' stacks that cannot wait for the interval's end. They get callers only where a region has never had
 * others. */
void openers_learn(struct openers *openers, struct member *member, struct timed_stack *stack);
void openers_complete(const struct openers *openers, struct unwound *unwound);
