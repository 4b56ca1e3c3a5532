/* The pages that a thread was last seen to use. A path needs them as they were at its start, the written ones most. */
#pragma once

#include "collectors/replay/capture/page_copies.h"

struct page_list {
	uint64_t addresses[MOST_KEPT_PAGES]; /* the latest first */
	size_t count;
};

/* Zeroed is empty. */
struct used_pages {
	struct page_list written, read;
	uint64_t foreseen; /* the last path's instructions, if it wrote only to pages that earlier ones had written */
};

void used_pages_note(struct used_pages *used, const struct window_result *result);
