/* The pages that a thread's recent windows used, and from those, the ones that its next window is likely to need. */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "collectors/replay/x86_64/interpreter/interpreter.h"

#define MOST_LIKELY_PAGES 1024
/* Other threads may write what this one only reads, such as a barrier's flag, so these come on top of any budget. */
#define LIKELY_READ_PAGES 16

/* Zeroed is empty; map_clear() releases it. */
struct page_history {
	struct map pages;
};

struct likely_pages {
	uint64_t addresses[MOST_LIKELY_PAGES + LIKELY_READ_PAGES]; /* likeliest first */
	size_t count;
	size_t written; /* how many of the first are known to change */
};

void page_history_learn(struct page_history *history, const struct touched_page *pages, size_t count);
/* For a page that the window just learnt wrote to. */
void page_history_note_comparison(struct page_history *history, uint64_t address, const uint64_t *at_start,
				  const uint64_t *at_end);

/*
 * Floating-point data seldom steers a program, and copying it slows the window that follows, so a large amount of it
 * is chosen only `with_numbers`.
 */
void page_history_choose(const struct page_history *history, size_t budget, bool with_numbers,
			 struct likely_pages *likely);
/* Spends what is left of the budget on resident pages that lie among the written ones: the rest of a small heap. */
void page_history_add_neighbours(const struct page_history *history, int pagemap, size_t budget,
				 struct likely_pages *likely);
