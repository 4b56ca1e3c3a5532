/*
 * Sampled call stacks, as a tree that adds up. A function that calls itself directly is one frame.
 * To draw it, use call_tree.h.
 */
#pragma once

#include "base/map.h"

#include <stdbool.h>

/* Beyond this many frames, the lightest branches are folded into MARK_MINOR. */
#define STACK_FRAME_LIMIT 20000
#define STACK_DEPTH_LIMIT 256 /* the most callers that a frame has */

/* Rows with no module and no time of their own, which stand between two frames. */
#define FUNCTION_SIGNAL "[signal]"
#define FUNCTION_INFERRED "[inferred]" /* the sample alone did not show the callers beyond it */

struct function;
struct profile;

/* Frames that are no function, and have no row in a profile. */
enum stack_mark {
	MARK_CUT_OFF,  /* stands for the outer frames of a stack that could not be followed to its start */
	MARK_NO_STACK, /* stands for the callers in time that no stack sample covered */
	MARK_MINOR,    /* stands for the callees that were folded away */
	MARK_COUNT
};

#define FUNCTION_CUT_OFF "[cut off]"
#define FUNCTION_NO_STACK "[no stack]"
#define FUNCTION_MINOR_CALLS "[minor calls]"

/* One function, reached by one chain of calls. */
struct stack_frame {
	const struct stack_frame *caller; /* NULL for an outermost one */
	const struct function *function;  /* a row of the same profile, or a mark */
	size_t index, depth;		  /* both from 0 */
	double seconds, samples;	  /* of the stacks that end here */
};

/* Zeroed is empty. */
struct stacks {
	struct map frames; /* struct stack_frame, by index; a caller comes before its callees */
};

const struct function *stack_mark(enum stack_mark mark);
bool stack_is_mark(const struct function *function);

void stacks_deinit(struct stacks *stacks);
/* Finds the frame, or adds an empty one. */
struct stack_frame *stacks_frame(struct stacks *stacks, const struct stack_frame *caller,
				 const struct function *function);
double stacks_samples(const struct stacks *stacks);
/* Keeps to STACK_FRAME_LIMIT, and to the same total. Frames may move. */
void stacks_prune(struct stacks *stacks);
void stacks_merge(struct profile *into, const struct profile *from);
/* Turns a sum over runs into their mean. The samples stay, as they say how good it is. */
void stacks_divide(struct stacks *stacks, double runs);
