/* Reading CPython's objects. Nothing here calls a library, since it also runs in the timer's signal handler. */
#pragma once

#include "runtime/shared/python/interpreter.h"

#include <stdbool.h>
#include <stddef.h>

#define PYTHON_BLOCK_BYTES 2048
/* In characters. A longer name ends in "...". */
#define PYTHON_NAME_LIMIT 1000

/* A piece of the process, kept so that neighbours cost one read. */
struct python_block {
	uint64_t start, size;
	unsigned char bytes[PYTHON_BLOCK_BYTES];
};

/* As process_vm_readv(): it may stop at the end of a page. */
typedef long python_reader(int32_t tid, uint64_t address, void *bytes, size_t size);

struct python_memory {
	python_reader *read;
	int32_t tid;
	unsigned reads;
	bool failed; /* since then, everything reads as 0 */
	struct python_interpreter interpreter;
	struct python_block of_frames, of_code, of_data;
};

void python_memory_begin(struct python_memory *memory, python_reader *read, int32_t tid,
			 const struct python_interpreter *interpreter);
/* Reads the first bytes of a structure at once, unless the block has them. */
void python_fetch(struct python_memory *memory, struct python_block *block, uint64_t address, size_t size);
/* An unsigned number of up to 8 bytes. */
uint64_t python_number(struct python_memory *memory, struct python_block *block, uint64_t address, size_t size);

static inline uint64_t python_word(struct python_memory *memory, struct python_block *block, uint64_t address)
{
	return python_number(memory, block, address, sizeof(uint64_t));
}

/* Copies a str as UTF-8. Returns its size with the closing NUL, or 0 if there is no room. */
size_t python_text(struct python_memory *memory, uint64_t object, char *text, size_t room);
/* The line of the instruction with that index, by a co_linetable; 0 if it has none. */
int32_t python_line(struct python_memory *memory, uint64_t table, int32_t first_line, uint64_t index);
