/*
 * Python's frames at the moment of a perf sample, which holds only the C stack. They are read by the thread that
 * watches the sample's ring, while that has the sampled thread's CPU.
 */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "collectors/perf/ring_watch.h"
#include "runtime/shared/python/stack.h"

#include <pthread.h>

struct caught {
	bool prompt;		   /* the thread has not run since the sample */
	uint32_t call;		   /* with its own frames: a checksum of the interpreter's part of the C stack */
	struct python_stack stack; /* ends with the part of its text that is in use */
};

#define REMEMBERED_THREADS 61

/* The frames of a thread whose sample was due, but was left out because the thread was in the kernel. */
struct glimpse {
	pid_t pid;
	double seconds;		    /* that it stands for */
	struct python_stack *stack; /* to free; cut off as in struct caught */
};

typedef ARRAY(struct glimpse) glimpses;

struct catcher {
	const struct python_table *table;
	pthread_mutex_t lock;
	struct map waiting; /* by thread and time */
	glimpses glimpses;
	_Atomic uint64_t sampled_at[REMEMBERED_THREADS]; /* on any CPU; by thread */
};

void catcher_init(struct catcher *catcher, const struct python_table *table);
void catcher_deinit(struct catcher *catcher); /* once nothing watches for it */
struct sample_watcher catcher_watcher(struct catcher *catcher);
/* To free. NULL if the sample was missed. */
struct caught *catcher_take(struct catcher *catcher, const struct record *sample);
/* Those since the last call; to free. */
glimpses catcher_take_glimpses(struct catcher *catcher);
/* Drops those from before a clock_now() time, whose samples were passed over. */
void catcher_sweep(struct catcher *catcher, double before);

/* The id by which Python knows a thread. */
int32_t python_thread_id(const struct python_interpreter *interpreter, pid_t tid);
/*
 * Reads a thread's frames now. They are PYTHON_UNSOUND unless the interpreter's part of the C stack, which holds its
 * place in the bytecode, is still as in the copy.
 */
void python_read_if_unmoved(struct python_stack *stack, struct python_memory *memory, struct python_thread *thread,
			    const struct stack_copy *copy);
