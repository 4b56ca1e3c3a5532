/*
 * From a sample's registers and stack to the functions that were running. libdw's own unwinder is not used: it would
 * need a session for each process, and it does not tell where it has guessed, or that a stack is cut off.
 */
#pragma once

#include "collectors/perf/record.h"
#include "model/stacks.h"
#include "symbols/address_spaces.h"

struct unwound {
	const struct symbol *symbols[STACK_DEPTH_LIMIT]; /* from the innermost; direct recursion is one */
	size_t depth;					 /* at least 1 */
	size_t steps;					 /* the work that it took, in frames */
	bool complete;					 /* it ends where its thread began */
};

void unwind(struct address_spaces *spaces, pid_t pid, uint64_t address, const struct stack_copy *copy,
	    struct unwound *unwound);
