/* The sizes of this machine's caches and TLBs, and the speed of its divider and its loads. */
#pragma once

#include "collectors/replay/x86_64/cache.h"
#include "collectors/replay/x86_64/interpreter/interpreter.h"

struct machine {
	struct cache_shape l1d, l1i, l2, dtlb, itlb; /* the TLBs are the last level, for 4 kB pages */
	double last_level_bytes;
	double division_cycles[3]; /* for registers of 128, 256 and 512 bits */
	double load_cycles[2];	   /* from L1, without and with an index register */
};

/* A size that the CPU does not give is that of a typical server core. */
struct machine machine_describe(void);
