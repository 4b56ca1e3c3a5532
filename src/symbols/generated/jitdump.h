/* The jit-PID.dump files that JIT compilers write for perf: each function's name, code, lines and unwind rules. */
#pragma once

#include "symbols/generated/jit_table.h"

/* The file, and after it what its writer has yet to flush. */
struct dump_bytes {
	int file;
	uint64_t file_size;
	unsigned char *unflushed;
	size_t unflushed_size;
};

/* Zeroed is empty. */
struct jitdump {
	struct jit_table table;
	/* Offsets up to which it has been read. What is unflushed is read again once it is in the file. */
	uint64_t consumed, peeked;
	uint64_t peeked_file_size, peeked_end;
	bool has_clock, is_of_v8, behind;
	const char *problem; /* why the rest cannot be read */
};

/* Reads what has been added, up to a limit that sets `behind`. */
void jitdump_read(struct jitdump *dump, const struct dump_bytes *bytes);
/* As jit_image_write(). */
int jitdump_image(const struct jitdump *dump, const struct dump_bytes *bytes, const struct jit_function *function);
