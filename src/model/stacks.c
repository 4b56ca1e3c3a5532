#include "model/stacks.h"

#include "model/profile.h"

#include <stdlib.h>

static const struct function marks[MARK_COUNT] = {
	[MARK_CUT_OFF] = {.name = FUNCTION_CUT_OFF, .module = ""},
	[MARK_NO_STACK] = {.name = FUNCTION_NO_STACK, .module = ""},
	[MARK_MINOR] = {.name = FUNCTION_MINOR_CALLS, .module = ""},
};

const struct function *stack_mark(enum stack_mark mark)
{
	return &marks[mark];
}

bool stack_is_mark(const struct function *function)
{
	return (uintptr_t)function - (uintptr_t)marks < sizeof(marks);
}

void stacks_deinit(struct stacks *stacks)
{
	map_clear(&stacks->frames);
}

struct stack_frame *stacks_frame(struct stacks *stacks, const struct stack_frame *caller,
				 const struct function *function)
{
	const void *const key[] = {caller, function};
	size_t count = map_count(&stacks->frames);
	struct stack_frame *frame = map_obtain(&stacks->frames, key, sizeof(key), sizeof(*frame));

	if (!frame->function)
		*frame =
			(struct stack_frame){caller, function, .index = count, .depth = caller ? caller->depth + 1 : 0};
	return frame;
}

double stacks_samples(const struct stacks *stacks)
{
	double samples = 0;

	MAP_FOR_EACH (const struct stack_frame, frame, &stacks->frames)
		samples += frame->samples;
	return samples;
}

static void add_time(struct stack_frame *into, const struct stack_frame *from)
{
	into->seconds += from->seconds;
	into->samples += from->samples;
}

struct branch {
	const struct stack_frame *frame;
	double seconds;
};

/* A caller is never lighter than its callee, and wins a tie. */
static int by_weight(const void *first, const void *second)
{
	const struct branch *a = first, *b = second;

	if (a->seconds != b->seconds)
		return a->seconds < b->seconds ? 1 : -1;
	return a->frame->index < b->frame->index ? -1 : 1;
}

static struct branch *heaviest_first(const struct stacks *stacks, size_t count)
{
	struct branch *branches = allocate(count * sizeof(*branches));

	MAP_FOR_EACH (const struct stack_frame, frame, &stacks->frames)
		branches[frame->index] = (struct branch){frame, frame->seconds};
	for (size_t i = count; i--;)
		if (branches[i].frame->caller)
			branches[branches[i].frame->caller->index].seconds += branches[i].seconds;
	qsort(branches, count, sizeof(*branches), by_weight);
	return branches;
}

void stacks_prune(struct stacks *stacks)
{
	size_t count = map_count(&stacks->frames);
	struct stacks pruned = {0};

	if (count <= STACK_FRAME_LIMIT)
		return;
	AUTO_FREE struct branch *branches = heaviest_first(stacks, count);
	AUTO_FREE struct stack_frame **moved = allocate(count * sizeof(*moved));
	for (size_t i = 0; i < count; i++) {
		const struct stack_frame *frame = branches[i].frame;
		struct stack_frame *to = frame->caller ? moved[frame->caller->index] : NULL;
		/* Each frame that stays may gain a mark, and there must be room left to grow. */
		bool stays = i < STACK_FRAME_LIMIT / 3;

		if (!to || to->function != stack_mark(MARK_MINOR))
			to = stacks_frame(&pruned, to, stays ? frame->function : stack_mark(MARK_MINOR));
		add_time(to, frame);
		moved[frame->index] = to;
	}
	stacks_deinit(stacks);
	*stacks = pruned;
}

/* Finding a row by its names is slow, and many frames share one. */
static const struct function *same_function(struct profile *into, const struct function *function, struct map *known)
{
	if (stack_is_mark(function))
		return function;
	const struct function **same = map_obtain(known, &function, sizeof(function), sizeof(*same));
	if (!*same)
		*same = profile_function(into, function->name, function->module);
	return *same;
}

void stacks_merge(struct profile *into, const struct profile *from)
{
	AUTO_FREE struct stack_frame **same = allocate(map_count(&from->stacks.frames) * sizeof(*same));
	struct map known = {0};

	MAP_FOR_EACH (const struct stack_frame, frame, &from->stacks.frames) {
		same[frame->index] = stacks_frame(&into->stacks, frame->caller ? same[frame->caller->index] : NULL,
						  same_function(into, frame->function, &known));
		add_time(same[frame->index], frame);
	}
	map_clear(&known);
	stacks_prune(&into->stacks);
}

void stacks_divide(struct stacks *stacks, double runs)
{
	MAP_FOR_EACH (struct stack_frame, frame, &stacks->frames)
		frame->seconds /= runs;
}
