/* Following a thread from one stack to another. The thread must be marked as busy. */
#pragma once

#include "runtime/ftrace/parked.h"

/* Makes `survivor` the top. Frames above it that may be on other stacks are parked; returns whether there were any. */
bool switching_leave_above(struct thread_state *thread, struct frame *survivor);
/* Parks all frames, and takes up those that wait at the place. */
void switching_resume(struct thread_state *thread, uintptr_t place);
/* The same for a switch that is known to start at `from`, so that all frames are of one stack. */
void switching_swap(struct thread_state *thread, uintptr_t from, uintptr_t to);
/* Drops the frames of a signal handler on a higher stack, if a jump to the place has left it. */
void switching_leave_handler(struct thread_state *thread, uintptr_t place);
