/* The target's memory for one window: pages copied while the thread is stopped, and the rest read afterwards. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "collectors/replay/x86_64/interpreter/interpreter.h"

#include <sys/types.h>

#define MOST_LIKELY_PAGES 768
#define MOST_END_PAGES 64

/* The pages that a thread's recent windows used. Zeroed is empty; map_clear() releases it. */
struct page_history {
	struct map pages;
};

struct page_copy {
	uint64_t address;
	const void *at_start, *at_end; /* either may be NULL */
};

struct snapshot {
	pid_t pid;
	unsigned char *arena;
	size_t arena_used;
	struct map copies;	 /* struct page_copy */
	ARRAY(uint64_t) likely;	 /* from the history, likeliest first */
	size_t likely_written;	 /* how many of the first are known to change */
	ARRAY(uint64_t) numeric; /* pages seen to hold floating-point numbers */
	double scouting_deadline;
	uint64_t late_page[TARGET_PAGE_SIZE / sizeof(uint64_t)];
};

void snapshot_init(struct snapshot *snapshot);

/*
 * Forgets the last window, and does what can be done before the thread stops. Floating-point data seldom steers a
 * program, and copying it slows the window that follows, so a large amount of it is taken only `with_numbers`.
 */
void snapshot_prepare(struct snapshot *snapshot, pid_t pid, const struct page_history *history, size_t page_budget,
		      bool with_numbers);
void snapshot_copy_start(struct snapshot *snapshot, uint64_t stack_pointer);
void snapshot_copy_end(struct snapshot *snapshot, uint64_t stack_pointer, size_t page_budget);

/* For a run during the first stop: keeps each page that is asked for, and gives none after the deadline. */
struct page_source snapshot_scouting_source(struct snapshot *snapshot, double deadline);
struct page_source snapshot_source(struct snapshot *snapshot);
/* From the process as it is now. */
bool snapshot_read_now(const struct snapshot *snapshot, uint64_t address, void *bytes, size_t size);

void page_history_learn(struct page_history *history, const struct snapshot *snapshot, const struct touched_page *pages,
			size_t count);
