/* A profile's stacks, added up and put in order for drawing. A tree points into its profile. */
#pragma once

#include "model/profile.h"

struct call {
	const struct function *function; /* may be a mark: see stacks.h */
	size_t depth;			 /* from 0 */
	size_t size;		 /* of its branch, with itself: the next call outside it is that much further on */
	double seconds, samples; /* of the whole branch */
	double own_seconds;	 /* the part that is in none of the calls below it */
};

struct call_tree {
	ARRAY(struct call) calls; /* each is followed by those below it, the heaviest first */
	double seconds;		  /* of the calls at depth 0 */
};

/*
 * From the outermost functions down to what they call. It adds up to the CPU time of all functions: [kernel] and
 * [unsampled] are at depth 0, as is every function of a profile that has no stacks.
 */
struct call_tree call_tree_top_down(const struct profile *profile);
/* One function at depth 0, with its callers below it, and theirs below them. Empty if it is in no stack. */
struct call_tree call_tree_callers(const struct profile *profile, const struct function *function);
/* Starts each path of a top-down tree at its first chosen function, and leaves out those with none. */
struct call_tree call_tree_from(const struct call_tree *whole,
				bool (*chosen)(const void *context, const struct function *function),
				const void *context);
void call_tree_deinit(struct call_tree *tree);
