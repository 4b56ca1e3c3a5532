/* A trace's stream of accesses as a path through decoded code. Only blocks that run often are decoded. */
#pragma once

#include "base/map.h"
#include "collectors/isa/effect.h"
#include "collectors/replay/capture/architecture.h"
#include "collectors/replay/survey/findings.h"

/* Fewer runs say little of a block, unless the path has few of any. */
#define FEWEST_RUNS 8

enum {
	RUNS_FOR_A_STRIDE = 3,
	INSTRUCTIONS_FOLLOWED = 4000, /* or decoded, from the start of a path */
};

struct step {
	struct effect effect;
	uint64_t address;
	/* What this survey has seen of it. */
	struct step_notes {
		struct {
			uint64_t first, latest, lowest, highest;
			int64_t candidate; /* for its stride */
			unsigned size, count, votes, repeats, near, returns, rises, falls;
			unsigned lines, conflicts, used_bytes;
			unsigned structure_bytes; /* if shuffles pick from what it loads; else 0 */
			float kept_share;
			int copies; /* that unrolling made of it; 0 until that is known */
		} memory;
		struct {
			uint64_t address, divisor;
			unsigned number; /* of its latest run, among the instructions followed */
			float summed;
			bool moves;
		} flow;
	} notes;
};

struct path_block {
	struct step *steps;
	unsigned char *code;
	unsigned size, step_count;
	unsigned survey; /* the last that met it */
	unsigned simulated_runs;
	unsigned streak; /* of runs since its branch changed its way; 0 before that */
	bool was_taken, has_shuffles_followed;
	struct block_finding finding;
};

struct run_of_block {
	struct path_block *block;		 /* NULL if it is not decoded */
	const struct memory_access *fetch, *end; /* its loads and stores lie between them */
};

/* Zeroed is empty. */
struct path {
	struct map decoded; /* struct path_block, by address; kept from one trace to the next */
	unsigned surveys;
	unsigned fewest_runs; /* that a block needs on this path */
	ARRAY(struct run_of_block) runs;
	ARRAY(struct path_block *) blocks; /* that those have */
};

/* The thread at the start of a path. */
struct path_start {
	const struct architecture *architecture;
	const struct machine_state *state;
	struct page_source pages;
};

void path_deinit(struct path *path);
/* Replaces the runs, and counts them in the blocks' findings. The accesses must outlast them. */
void path_follow(struct path *path, const struct architecture *architecture, struct page_source pages,
		 const struct memory_access *accesses, size_t count);

/* The step's next access in that run, or NULL. The cursor starts at the run's fetch, and the steps come in order. */
static inline const struct memory_access *next_access(const struct run_of_block *run, const struct step *step,
						      const struct memory_access **cursor)
{
	while (*cursor + 1 < run->end && (*cursor)[1].instruction <= step->address)
		if ((++*cursor)->instruction == step->address && !((*cursor)->flags & ACCESS_PREFETCH))
			return *cursor;
	return NULL;
}

/* False unless all the bytes are there. */
bool read_target(struct page_source pages, enum page_use use, uint64_t address, void *bytes, size_t size);

static inline size_t slot_of(uint64_t number)
{
	return number * UINT64_C(0x9e3779b97f4a7c15) / (UINT64_MAX / SLOTS + 1);
}

/* A bit for each byte of the line that the access touches. */
static inline uint64_t bytes_in_line(const struct memory_access *access, uint64_t line)
{
	uint64_t start = line * LINE_SIZE, end = access->address + access->size;
	uint64_t from_first = access->address > start ? UINT64_MAX << (access->address - start) : UINT64_MAX;

	return end - start < LINE_SIZE ? from_first & ~(UINT64_MAX << (end - start)) : from_first;
}
