/* What kind of wait a blocked thread is in: by its system call, and then by the functions that made the call. */
#pragma once

#include "collectors/stacks/unwind.h"
#include "collectors/waits/descriptors.h"
#include "procfs/process_files.h"

struct wait {
	struct wait_target target;
	const char *call; /* "" outside any */
	uint64_t word;	  /* the address of a futex, or 0 */
	bool for_work;	  /* this is how a thread with nothing to do waits */
};

/* While the thread is still in the call, since its arguments point into its memory. */
struct wait wait_of_call(struct descriptors *descriptors, pid_t pid, pid_t tid, const struct system_call *call);
/* A futex looks the same under a mutex, a condition and a join. */
void wait_refine(struct wait *wait, const struct unwound *stack);
