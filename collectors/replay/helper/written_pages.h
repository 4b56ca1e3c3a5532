/* The pages that a thread was last seen to write: those that a trace needs as they were at its start. */
#pragma once

#include "collectors/replay/capture/page_copies.h"

/* Zeroed is empty. */
struct written_pages {
	uint64_t addresses[MOST_KEPT_PAGES]; /* the latest first */
	size_t count;
	bool was_foreseen; /* the last path was long, and wrote only to pages that were already here */
};

void written_pages_note(struct written_pages *written, const struct window_result *result);
