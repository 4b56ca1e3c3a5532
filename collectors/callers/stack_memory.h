/*
 * Reading a sampled stack. Above the copy, the kernel's chain of frame pointers still tells what each of its links
 * held. It does not tell where they were, so those get made-up addresses, too far apart for anything else to hit.
 */
#pragma once

#include "collectors/perf/record.h"

struct stack_memory {
	const struct stack_copy *copy;
	uint64_t start;
	uint64_t first_link_above;
	size_t links_within;
};

struct stack_memory stack_memory_of(const struct stack_copy *copy, uint64_t stack_pointer, uint64_t frame_pointer);
bool stack_memory_read(const struct stack_memory *memory, uint64_t address, uint64_t *word);
