/* Reads Callgrind's dumps, and adds them up by instruction. */
#pragma once

#include "base/map.h"

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <sys/types.h>

#define EXECUTED_LIMIT 4000000 /* different instructions */

/* In Callgrind's order. */
enum cost {
	COST_FETCHES,
	COST_READS,
	COST_WRITES,
	COST_FETCH_MISSES,
	COST_READ_MISSES,
	COST_WRITE_MISSES,
	COST_FETCHES_FROM_MEMORY,
	COST_READS_FROM_MEMORY,
	COST_COUNT
};

struct executed {
	uint64_t address; /* as in its ELF file; in memory if it has no object */
	double costs[COST_COUNT];
	double arrivals; /* by a jump or call from another instruction of the object */
	double repeats;	 /* jumps to itself, which is how Valgrind runs a rep prefix */
};

/* Transfers of control within one object. */
struct arc {
	uint64_t from, to;
	double jumps, calls; /* Callgrind also takes a jump to a function's entry for a call */
};

struct object {
	char *path;
	struct map executed; /* by address */
	struct map arcs;
};

/* Zeroed is empty. */
struct dumps {
	struct map objects;
	size_t executed_count;
	double sum_of_counts;
	bool made_threads;
	int programs; /* how many were started */
	/* Callgrind places only .text in a file. The rest is a linker's stubs, or else generated code and the like. */
	struct executed stubs, unplaced;
};

enum dump_cause { DUMP_AT_END, DUMP_BEFORE_EXEC, DUMP_BEFORE_FORK };

struct dump_facts {
	pid_t pid;
	enum dump_cause cause;
	bool from_start; /* no dump came before it, in this program or the one that forked it */
};

void dumps_deinit(struct dumps *dumps);
/* Returns NULL, or what is wrong with the dump. */
const char *dumps_read(struct dumps *dumps, FILE *stream, struct dump_facts *facts);
struct executed *object_find(const struct object *object, uint64_t address); /* NULL if it never ran */
