/* Puts Python's frames into a native stack, in place of the interpreter's own. */
#pragma once

#include "collectors/python/symbols.h"
#include "collectors/stacks/unwind.h"
#include "runtime/shared/python/stack.h"

/* The innermost frame that runs bytecode; or the stack's depth. */
size_t find_evaluation(const struct unwound *unwound);
bool is_in_blas(const struct unwound *unwound);
/* Whether a thread with no Python frames is at work in a BLAS library, rather than waiting for it. */
bool works_for_blas_caller(const struct unwound *unwound);

/* These take the module that holds the interpreter. */
void mark_wait_for_gil(struct unwound *unwound, const char *interpreter);
void mark_wait_for_lock(struct unwound *unwound, const char *interpreter, const struct python_stack *stack);
/* With no `stack`, FUNCTION_PYTHON stands for its frames. */
void splice_python_frames(struct unwound *unwound, const char *interpreter, const struct python_stack *stack,
			  struct python_symbols *symbols, struct python_origin origin);
/* A stack that has only these. */
void stack_of_python_frames(struct unwound *unwound, const struct python_stack *stack, struct python_symbols *symbols,
			    struct python_origin origin);
