/* Names for generated code, from the /tmp/perf-PID.map that JIT compilers write on request. */
#pragma once

#include "base/memory.h"

#include <stdint.h>
#include <sys/types.h>

struct jit_function {
	uint64_t start, size;
	char *name;
};

/* Zeroed is empty. */
struct perf_map {
	ARRAY(struct jit_function) functions; /* in the order written */
	off_t consumed;
	double next_look;
};

void perf_map_deinit(struct perf_map *map);
/* Reads what has been added to the file, now and then. NULL if no line covers the address. */
const struct jit_function *perf_map_find(struct perf_map *map, pid_t pid, uint64_t address);
