/*
 * What each thread was doing at each sample. Only one in ten has a stack, so each of the others borrows the nearest
 * that ends in the same function.
 */
#pragma once

#include "collectors/openmp/history.h"

typedef ARRAY(struct member *) member_list;

/* Zeroed is empty. Bounded by the size of the target's code. */
struct places {
	struct map all;		  /* struct openmp_place */
	struct map opening_loops; /* a set of the loops that regions are opened within, such as that over time steps */
};

struct surroundings {
	struct places *places;
	struct stack_sampler *stacks;
	struct address_spaces *spaces;
};

void places_deinit(struct places *places);
/* For the threads of one process: sets `doing` in their stacks and samples. */
void doings_find(struct surroundings around, const member_list *members);
