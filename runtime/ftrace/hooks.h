/* What -finstrument-functions calls on entering and leaving each function. */
#pragma once

#include "runtime/ftrace/thread.h"

/* The innermost instrumented function of the calling thread, or NULL. The MPI layer uses this too. */
EXPORTED void *ftrace_current_function(void);

/* Fills in the process's figures for them, in the first thread. */
void hooks_measure_cost(void);
/* Control is going to an outer function without the exit hooks of those in between. */
void hooks_note_jump(enum jump jump);
/* Control is going from one stack pointer to another, which is likely to be on another stack. */
void hooks_note_switch(uintptr_t from, uintptr_t to, enum jump jump);
/* Runs part of a function's body in this thread, and charges it to that function with no call. */
void hooks_run_as(void *function, void (*body)(void *), void *argument);
