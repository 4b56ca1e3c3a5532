/* Names for generated code, from the /tmp/perf-PID.map that JIT compilers write on request. */
#pragma once

#include "symbols/generated/jit_table.h"
#include "symbols/target_file.h"

/* Zeroed is empty. */
struct perf_map {
	struct jit_table table;
	off_t consumed;
	bool within_line;
};

void perf_map_deinit(struct perf_map *map);
/* Reads what has been added to the process's file. */
void perf_map_follow(struct perf_map *map, pid_t pid, const struct viewpoint *viewpoint);
/* Reads what has been added to a stream that is now `size` bytes long. */
void perf_map_read(struct perf_map *map, FILE *stream, off_t size);
/* The last line that covers the address, since code space is reused; or NULL. */
struct jit_function *perf_map_find(const struct perf_map *map, uint64_t address);
