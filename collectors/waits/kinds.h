/* What kind of wait a blocked thread is in: by its system call, and then by the functions that made the call. */
#pragma once

#include "collectors/stacks/unwind.h"
#include "collectors/waits/descriptors.h"
#include "procfs/process_files.h"

/* What the thread that holds a lock is doing. */
enum holder { HOLDER_UNKNOWN, HOLDER_WORKS, HOLDER_WAITS_FOR_PEER, HOLDER_WAITS_FOR_WORK };

struct wait {
	struct wait_target target;
	const char *call; /* "" outside any */
	uint64_t word;	  /* the address of a futex, or 0 */
	bool for_work;	  /* this is how a thread with nothing to do waits */
};

/* While the thread is still in the call, since its arguments point into its memory. */
struct wait wait_of_call(struct descriptors *descriptors, pid_t pid, pid_t tid, const struct system_call *call);
/* Known only for a mutex of glibc, which records its owner. */
enum holder wait_holder(struct descriptors *descriptors, pid_t pid, pid_t tid, const struct wait *wait);
/* A futex looks the same under a mutex, a condition and a join. */
void wait_refine(struct wait *wait, const struct unwound *stack);
