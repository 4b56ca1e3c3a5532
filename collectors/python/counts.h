/*
 * Gives Python's functions and lines the counts of the native code that they call. One routine may be fast for one line
 * and wait for memory for another, so its rates are those measured under the same Python frames, or else have errors
 * wide enough for any such difference.
 */
#pragma once

#include "collectors/python/symbols.h"
#include "collectors/stacks/booking.h"
#include "model/context_rates.h"

/* Zeroed is ready. */
struct python_counts {
	struct map held;  /* time that waits for a measurement under its own frames */
	struct map spent; /* seconds in each native function, by context and in all */
};

/* With no `estimate`, the native functions' rows in the interval are shared out. */
struct rate_source {
	struct context_rates (*estimate)(void *context, const struct symbol *symbol, uint64_t stack_context,
					 double share);
	void *context;
	quantity_set quantities; /* that it gives */
};

void python_counts_deinit(struct python_counts *counts);
/* After sampled_stacks_book(). `now` is as clock_now(), or infinite at the end of the run. */
void python_counts_book(struct python_counts *counts, const struct python_symbols *symbols,
			const struct sampled_stacks *sampled, struct rate_source source, double now,
			struct profile *interval);
