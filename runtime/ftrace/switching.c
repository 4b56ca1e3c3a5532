#include "runtime/ftrace/switching.h"

/* Where the stacks end is not known, so each unbroken run of frames waits by itself. */
static void park_runs(struct thread_state *thread, const struct frame *first)
{
	for (const struct frame *frame = first; frame <= thread->top; frame++)
		if (frame == thread->top || !are_near(frame->stack, frame[1].stack)) {
			parked_put(first, frame + 1 - first, frame->stack);
			first = frame + 1;
		}
	thread->reach = NEAR_BYTES;
}

bool switching_leave_above(struct thread_state *thread, struct frame *survivor)
{
	const struct frame *alive = survivor + 1;

	while (alive <= thread->top && (thread->jump == JUMP_CATCH || are_near(alive[-1].stack, alive->stack)))
		alive++;
	bool any = alive <= thread->top;
	if (any)
		park_runs(thread, alive);
	thread_set_top(thread, survivor);
	return any;
}

static void take_up(struct thread_state *thread, uintptr_t place)
{
	thread_set_top(thread, thread->frames);
	size_t count = parked_take(place, thread->frames + 1);

	for (struct frame *frame = thread->frames + 1; frame <= thread->frames + count; frame++)
		frame->entry =
			thread_find_entry(thread, frame->function) ?: thread_add_function(thread, frame->function);
	thread_set_top(thread, thread->frames + count);
}

void switching_resume(struct thread_state *thread, uintptr_t place)
{
	park_runs(thread, thread->frames + 1);
	take_up(thread, place);
}

void switching_swap(struct thread_state *thread, uintptr_t from, uintptr_t to)
{
	parked_put(thread->frames + 1, thread->top - thread->frames, from);
	take_up(thread, to);
}

void switching_leave_handler(struct thread_state *thread, uintptr_t place)
{
	for (struct frame *frame = thread->top; frame > thread->frames + 1; frame--) {
		uintptr_t below = frame[-1].stack;

		if (frame->stack <= below + NEAR_BYTES)
			continue;
		if (place < below + (thread->top->stack - below) / 2 || place > frame->stack + NEAR_BYTES)
			thread_set_top(thread, frame - 1);
		return;
	}
}
