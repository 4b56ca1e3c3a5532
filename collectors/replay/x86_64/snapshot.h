/* The target's memory for one window: pages copied while the thread is stopped, and the rest read afterwards. */
#pragma once

#include "collectors/replay/x86_64/image.h"
#include "collectors/replay/x86_64/page_history.h"

#define MOST_END_PAGES 64

struct page_copy {
	uint64_t address;
	const void *at_start, *at_end; /* either may be NULL */
};

struct snapshot {
	pid_t pid;
	unsigned char *arena;
	size_t arena_used;
	struct map copies;	    /* struct page_copy */
	struct likely_pages likely; /* the caller fills it in */
	struct image image;	    /* of the other pages; the caller takes it, if there is to be one */
	ARRAY(uint64_t) numeric;    /* pages seen to hold floating-point numbers */
	uint64_t late_page[TARGET_PAGE_SIZE / sizeof(uint64_t)];
};

void snapshot_init(struct snapshot *snapshot);

/* Forgets the last window, and does what can be done before the thread stops. */
void snapshot_prepare(struct snapshot *snapshot, pid_t pid);
void snapshot_copy_start(struct snapshot *snapshot, uint64_t stack_pointer);
void snapshot_copy_end(struct snapshot *snapshot, uint64_t stack_pointer, size_t page_budget);

/* NULL unless it was among those copied one by one. */
const void *snapshot_page_at_start(const struct snapshot *snapshot, uint64_t address);
/* For a run during the first stop: keeps each page that is asked for, while there is room. */
struct page_source snapshot_scouting_source(struct snapshot *snapshot);
struct page_source snapshot_source(struct snapshot *snapshot);
