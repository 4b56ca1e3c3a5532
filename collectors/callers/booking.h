/*
 * Spreads an interval's CPU time over its sampled stacks. The timer knows a function's own time better than the few
 * stacks do, so those of a hot function are scaled to exactly that; those of all the minor ones are scaled together.
 */
#pragma once

#include "collectors/callers/unwind.h"
#include "model/profile.h"

struct sampled_stack {
	size_t first, depth; /* its symbols */
	bool complete;
	double seconds; /* that it stands for */
};

/* Zeroed is empty. */
struct sampled_stacks {
	ARRAY(struct sampled_stack) stacks;
	ARRAY(const struct symbol *) symbols;
};

void sampled_stacks_deinit(struct sampled_stacks *sampled);
void sampled_stacks_add(struct sampled_stacks *sampled, const struct unwound *unwound, double seconds);
/* The interval's functions must have their CPU time. Leaves `sampled` empty. */
void sampled_stacks_book(struct sampled_stacks *sampled, struct profile *interval);
