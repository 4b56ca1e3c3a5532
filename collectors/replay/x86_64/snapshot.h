/* The target's memory for one window: pages copied while the thread is stopped, and the rest read afterwards. */
#pragma once

#include "collectors/replay/x86_64/image.h"
#include "collectors/replay/x86_64/late_pages.h"
#include "collectors/replay/x86_64/page_history.h"

#define MOST_END_PAGES 128

struct page_copy {
	uint64_t address;
	const void *at_start, *at_end; /* either may be NULL */
};

struct snapshot {
	pid_t pid;
	int pagemap;
	unsigned char *arena;
	size_t arena_used;
	struct map copies;	    /* struct page_copy */
	struct likely_pages likely; /* the caller fills it in */
	struct image image;	    /* of the other pages; the caller takes it, if there is to be one */
	struct late_pages *late;
	ARRAY(uint64_t) changed;
};

/* The pages that a window used and that had not been copied one by one. */
struct shortfall {
	size_t pages;
	size_t changes; /* those of integers that it wrote to */
};

void snapshot_init(struct snapshot *snapshot);

/* Forgets the last window, and does what can be done before the thread stops. `pagemap` stays the caller's. */
void snapshot_prepare(struct snapshot *snapshot, pid_t pid, int pagemap);
void snapshot_copy_start(struct snapshot *snapshot, uint64_t stack_pointer);
void snapshot_copy_end(struct snapshot *snapshot, uint64_t stack_pointer, size_t page_budget);

/* For a run during the first stop: keeps each page that is asked for, while there is room. */
struct page_source snapshot_scouting_source(struct snapshot *snapshot);
struct page_source snapshot_source(struct snapshot *snapshot);
/* The pages whose two copies differ; none if another process may have written one. It lasts until the next call. */
struct page_list snapshot_private_changes(struct snapshot *snapshot);

struct shortfall snapshot_shortfall(const struct snapshot *snapshot, const struct touched_page *pages, size_t count);
void snapshot_teach_history(const struct snapshot *snapshot, const struct touched_page *pages, size_t count,
			    struct page_history *history);
