/*
 * The frames of stacks that no thread is running on, as those of suspended coroutines. Any thread may take them up
 * again. Nothing here waits for long or fails: frames that are lost only leave their time to the samples.
 */
#pragma once

#include "runtime/ftrace/thread.h"

/* Stack pointers that are no further apart than this are on one stack. A signal alone needs more room. */
#define NEAR_BYTES 2048

static inline bool are_near(uintptr_t a, uintptr_t b)
{
	return a - b + NEAR_BYTES <= 2 * NEAR_BYTES;
}

/* `place` is where the stack will go on. They replace what was parked there. */
void parked_put(const struct frame *frames, size_t count, uintptr_t place);
/* `innermost` may be NULL; if not, the innermost frame must be of that call. */
bool parked_has(uintptr_t place, const struct frame *innermost);
bool parked_outermost(uintptr_t place, struct frame *outermost); /* false if nothing is parked there */
void parked_drop(uintptr_t place);
/* Gives fewer than FIRST_FRAME_COUNT, outermost first. Their entries are another thread's. */
size_t parked_take(uintptr_t place, struct frame *frames);
