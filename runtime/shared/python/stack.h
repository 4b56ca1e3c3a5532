/*
 * A thread's Python frames, read while it stands still. Names and lines are read then too: a moment later the code may
 * have been freed, and other code put in its place.
 */
#pragma once

#include "runtime/shared/python/memory.h"

#define PYTHON_FRAME_LIMIT 100
#define PYTHON_KEY_DEPTH 6
#define PYTHON_TEXT_BYTES 12288

enum python_outcome {
	PYTHON_NOT_READ,
	PYTHON_PASSED_OVER, /* to make up for a costly reading */
	PYTHON_UNSOUND,	    /* what was read is no stack */
	PYTHON_NO_FRAMES,
	PYTHON_OWN_FRAMES,
	PYTHON_CALLERS_FRAMES, /* it has none, and these are those of blas_caller */
};

struct python_frame {
	/* An address on the C stack, within the call of the interpreter that runs the frame. */
	uint64_t anchor;
	uint64_t code, file_object;
	int32_t line;	     /* 0 if the instruction has none */
	uint16_t name, file; /* in the stack's text */
	uint8_t is_compiled; /* the function does not run, but is what Numba compiles in the frames within */
};

struct python_stack {
	uint8_t outcome;  /* an enum python_outcome */
	uint8_t complete; /* the outermost frame is among them */
	uint16_t depth, text_size;
	uint64_t cpu_time; /* the thread's, in nanoseconds, where the preloaded timer reads; else 0 */
	struct python_frame frames[PYTHON_FRAME_LIMIT]; /* from the innermost; direct recursion is one */
	char text[PYTHON_TEXT_BYTES];
};

/* Kept from one reading of a thread to the next. Zero it but for the id. */
struct python_thread {
	int32_t id; /* the tid that it knows itself by */
	uint64_t interpreter, state;
};

/* After python_memory_begin(). It keeps the innermost `depth` frames at most. */
void python_stack_read(struct python_stack *stack, struct python_memory *memory, struct python_thread *thread,
		       unsigned depth);
/* Goes through all threads at once, for one who would otherwise search the list for each. */
void python_threads_visit(struct python_memory *memory, void (*visit)(void *context, struct python_thread thread),
			  void *context);
/* Tells stacks apart by their innermost PYTHON_KEY_DEPTH frames. 0 if there are none. */
uint64_t python_stack_key(const struct python_stack *stack);

/* How many samples to pass over after that, so that a deep stack costs the thread no more than a shallow one. */
static inline unsigned python_rest_after(const struct python_memory *memory)
{
	return memory->reads / 32;
}
