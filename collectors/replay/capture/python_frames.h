/* The Python frames of a thread that is held. */
#pragma once

#include "runtime/shared/python/stack.h"

struct python_target {
	const struct python_interpreter *interpreter;
	int32_t tid;
	struct python_thread thread;
};

/* PYTHON_NOT_READ, at no cost, if it runs no Python. Returns python_rest_after(). */
unsigned python_frames_read(struct python_target *target, unsigned depth, struct python_stack *stack);
uint64_t python_frames_key(struct python_target *target);
