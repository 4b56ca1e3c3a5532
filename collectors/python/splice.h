/* Puts Python's frames into a native stack, in place of the interpreter's own. */
#pragma once

#include "collectors/python/symbols.h"
#include "collectors/stacks/unwind.h"
#include "runtime/shared/python/stack.h"

/* The innermost frame that runs bytecode; or the stack's depth. */
size_t find_evaluation(const struct unwound *unwound);
/* Whether the thread is handing work to a BLAS library's threads, or waiting for them. */
bool calls_blas_threads(const struct unwound *unwound);
/* Whether a thread with no Python frames is at such work, rather than waiting for it. */
bool works_for_blas_caller(const struct unwound *unwound);

/* Both take the module that holds the interpreter. */
void mark_wait_for_gil(struct unwound *unwound, const char *interpreter);
/* With no `stack`, FUNCTION_PYTHON stands for its frames. */
void splice_python_frames(struct unwound *unwound, const char *interpreter, const struct python_stack *stack,
			  struct python_symbols *symbols, struct python_origin origin);
