/* Names for generated code, from the /tmp/perf-PID.map that JIT compilers write on request. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "symbols/target_file.h"

#include <stdint.h>

struct jit_function {
	uint64_t start, size;
	char *name;
	size_t older; /* the previous one in its block, counted from 1 */
};

/* Zeroed is empty. */
struct perf_map {
	ARRAY(struct jit_function) functions; /* in the order written */
	struct map newest_in_block;
	uint64_t block_sizes; /* a bit for each that is in use */
	off_t consumed;
	bool within_line;
};

void perf_map_deinit(struct perf_map *map);
/* Reads what has been added to the process's file. */
void perf_map_follow(struct perf_map *map, pid_t pid, const struct viewpoint *viewpoint);
/* Reads what has been added to a stream that is now `size` bytes long. */
void perf_map_read(struct perf_map *map, FILE *stream, off_t size);
/* The last line that covers the address, since code space is reused; or NULL. */
const struct jit_function *perf_map_find(const struct perf_map *map, uint64_t address);
