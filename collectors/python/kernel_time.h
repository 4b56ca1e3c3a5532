/* A Python function's time includes what it spends in the kernel, as its own clock would have it. */
#pragma once

#include "collectors/python/symbols.h"
#include "collectors/stacks/unwind.h"

void python_note_glimpse(struct stack_times *in_gaps, const struct unwound *stack, double seconds);
/* Completes the interval's table of kernel time from that found in gaps, and charges Python's rows with it. */
void python_add_kernel_time(const struct python_symbols *symbols, const struct stack_times *in_gaps,
			    struct profile *interval);
