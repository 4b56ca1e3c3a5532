/* The target's memory as an interpreter is to see it: as at a stop, for as long as that can be had. */
#pragma once

#include "base/map.h"
#include "collectors/replay/capture/page_reader.h"

#define MOST_KEPT_PAGES 160

struct stack_copy {
	uint64_t address;
	const unsigned char *bytes;
	size_t size;
};

struct kept_pages {
	struct map copies; /* struct page_copy, by address */
	unsigned char *arena;
	size_t arena_used; /* pages */
};

struct page_copies {
	struct page_reader *reader;
	struct kept_pages at_stop, at_stop_before; /* of this probe */
	double pause_ends;			   /* by clock_now() */
	uint64_t stack_pointer;
	/* Pages that were read once the thread was free; of those, the ones that the interpreter wrote. */
	size_t late_reads, late_writes;

	/* For a window. */
	struct stack_copy at_start, at_end;
	unsigned char overlaid[TARGET_PAGE_SIZE];
};

void page_copies_init(struct page_copies *copies);
void page_copies_deinit(struct page_copies *copies);
void page_copies_choose_target(struct page_copies *copies, pid_t pid, int pagemap, bool has_swapped);
/* Forgets all copies, and keeps the stack of a thread that will be held until then. */
void page_copies_begin_stop(struct page_copies *copies, uint64_t stack_pointer, double pause_ends);
void page_copies_keep(struct page_copies *copies, uint64_t address);
/* Before the thread goes on to a second stop. A window to that then starts on the pages that were kept so far. */
void page_copies_set_aside(struct page_copies *copies);
/* From the kept pages. Returns how many bytes there were. */
size_t page_copies_read(const struct page_copies *copies, uint64_t address, unsigned char *bytes, size_t size);

/* For a trace from the stop: the kept pages, and any other as it is now. */
struct page_source page_copies_looking_ahead(struct page_copies *copies);
/*
 * For a window. Its start has the stack that was sampled then, the pages that were set aside, and all other memory as
 * a trace would find it. Only the stack is compared at its end, which is the stop unless a sample of that is given too.
 */
struct page_source page_copies_looking_back(struct page_copies *copies, struct stack_copy at_start,
					    struct stack_copy at_end);
