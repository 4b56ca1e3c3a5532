#include "collectors/replay/capture/python_frames.h"

#include "procfs/process_memory.h"

unsigned python_frames_read(struct python_target *target, unsigned depth, struct python_stack *stack)
{
	struct python_memory memory;

	stack->outcome = PYTHON_NOT_READ;
	if (!target->interpreter || !target->interpreter->runtime)
		return 0;
	python_memory_begin(&memory, process_memory_read, target->tid, target->interpreter);
	python_stack_read(stack, &memory, &target->thread, depth);
	return python_rest_after(&memory);
}

uint64_t python_frames_key(struct python_target *target)
{
	struct python_stack stack;

	python_frames_read(target, PYTHON_KEY_DEPTH, &stack);
	return python_stack_key(&stack);
}
