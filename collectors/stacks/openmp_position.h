/* Where one stack shows its thread to be, as OpenMP sees it. */
#pragma once

#include "collectors/stacks/openmp_calls.h"

#define OPENMP_NESTING_LIMIT 4

/* A parallel region that the thread has opened, and not yet left. */
struct region_opening {
	size_t frame;		   /* the opener's, from the innermost */
	const struct symbol *body; /* NULL if unknown */
};

/* Zeroed is outside OpenMP. */
struct openmp_position {
	const struct symbol *leaf; /* the innermost frame, before any wait was named */
	enum openmp_call wait;
	enum openmp_call overhead; /* the call in which the runtime is sharing out work, if any */
	bool in_region;
	struct location body; /* the entry of the outermost region's, or of a worker's last; no symbol if unknown */
	size_t worker_frames; /* the outermost ones, which started a worker; 0 in any other thread */
	bool keeps_master;    /* a worker of libgomp, which serves only the thread that created it */
	struct region_opening openings[OPENMP_NESTING_LIMIT]; /* from the outermost */
	size_t opening_count;
};
