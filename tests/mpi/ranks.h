/* For programs of two ranks, in which each function's traffic is known. */
#pragma once

#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>

#define WORLD MPI_COMM_WORLD
#define CALLER static __attribute__((noinline)) void
#define EXPECT(condition) expect(condition, #condition)

static inline void expect(int holds, const char *condition)
{
	if (holds)
		return;
	fprintf(stderr, "wrong: %s\n", condition);
	MPI_Abort(WORLD, 1);
}

static inline int own_rank(void)
{
	int rank;

	MPI_Comm_rank(WORLD, &rank);
	return rank;
}
