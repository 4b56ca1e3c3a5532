/*
 * Spreads an interval's CPU time over its sampled stacks. The timer knows a function's own time better than the few
 * stacks do, so those of a hot function are scaled to exactly that; those of all the minor ones are scaled together.
 */
#pragma once

#include "collectors/stacks/unwind.h"
#include "model/profile.h"

struct sampled_stack {
	size_t first, depth; /* its symbols */
	bool complete;
	const struct machine_loop *calling_loop; /* the innermost that was running, if that was in a caller */
	pid_t tid;
	bool hides_innermost;
	uint64_t context;
	double weight;
	double seconds; /* that it stands for in this interval */
	double earlier; /* and in those before */
	double booked;	/* in this interval, once scaled to the timer's figures */
};

/* Zeroed is empty. */
struct sampled_stacks {
	ARRAY(struct sampled_stack) stacks;
	ARRAY(const struct symbol *) symbols;
	double seconds;	   /* of this interval's samples, unwound or not */
	bool from_earlier; /* none has been unwound in this interval */
};

void sampled_stacks_deinit(struct sampled_stacks *sampled);
/* Tells of every sample. Those that are then unwound share its time by their weights. */
void sampled_stacks_count(struct sampled_stacks *sampled, double seconds);
void sampled_stacks_add(struct sampled_stacks *sampled, const struct unwound *unwound, double weight);
/* Gives one of this interval's other frames. */
void sampled_stacks_replace(struct sampled_stacks *sampled, size_t index, const struct unwound *unwound);
/* The interval's functions must have their CPU time. If all its samples were passed over, the last stacks stand in. */
void sampled_stacks_book(struct sampled_stacks *sampled, struct profile *interval);
