#include "collectors/replay/capture/page_copies.h"

#include "base/clock.h"
#include "base/memory.h"

#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

/* One with no bytes was read late. */
struct page_copy {
	const unsigned char *bytes;
};

void page_copies_init(struct page_copies *copies)
{
	*copies = (struct page_copies){.reader = allocate(sizeof(*copies->reader)),
				       .at_stop.arena = reallocate(NULL, MOST_KEPT_PAGES, TARGET_PAGE_SIZE),
				       .at_stop_before.arena = reallocate(NULL, MOST_KEPT_PAGES, TARGET_PAGE_SIZE)};
}

void page_copies_deinit(struct page_copies *copies)
{
	map_clear(&copies->at_stop.copies);
	map_clear(&copies->at_stop_before.copies);
	free(copies->reader);
	free(copies->at_stop.arena);
	free(copies->at_stop_before.arena);
}

void page_copies_choose_target(struct page_copies *copies, pid_t pid, int pagemap, bool has_swapped)
{
	page_reader_reset(copies->reader, pid, pagemap, has_swapped);
	map_clear(&copies->at_stop_before.copies);
}

static struct page_copy *find(const struct kept_pages *kept, uint64_t address)
{
	return map_find(&kept->copies, &address, sizeof(address));
}

static struct page_copy *obtain(struct page_copies *copies, uint64_t address)
{
	return map_obtain(&copies->at_stop.copies, &address, sizeof(address), sizeof(struct page_copy));
}

/* Ask after a read, since the helper can lose its CPU just before one. */
static bool is_late(const struct page_copies *copies)
{
	return clock_now() > copies->pause_ends;
}

void page_copies_keep(struct page_copies *copies, uint64_t address)
{
	if (copies->at_stop.arena_used == MOST_KEPT_PAGES || find(&copies->at_stop, address))
		return;
	const void *bytes = page_reader_read(copies->reader, address);

	copies->late_reads += is_late(copies);
	if (bytes)
		obtain(copies, address)->bytes =
			memcpy(copies->at_stop.arena + copies->at_stop.arena_used++ * TARGET_PAGE_SIZE, bytes,
			       TARGET_PAGE_SIZE);
}

void page_copies_set_aside(struct page_copies *copies)
{
	struct kept_pages spare = copies->at_stop_before;

	copies->at_stop_before = copies->at_stop;
	copies->at_stop = spare;
}

static uint64_t first_stack_page(const struct page_copies *copies)
{
	return PAGE_OF(copies->stack_pointer - RED_ZONE);
}

void page_copies_begin_stop(struct page_copies *copies, uint64_t stack_pointer, double pause_ends)
{
	struct page_reader *reader = copies->reader;

	page_reader_reset(reader, reader->pid, reader->pagemap, reader->has_swapped);
	map_clear(&copies->at_stop.copies);
	copies->at_stop.arena_used = copies->late_reads = copies->late_writes = 0;
	copies->stack_pointer = stack_pointer;
	copies->pause_ends = pause_ends;
	for (size_t i = 0; i < STACK_PAGES; i++)
		page_copies_keep(copies, first_stack_page(copies) + i * TARGET_PAGE_SIZE);
}

size_t page_copies_read(const struct page_copies *copies, uint64_t address, unsigned char *bytes, size_t size)
{
	size_t done = 0;

	for (const struct page_copy *copy;
	     done < size && (copy = find(&copies->at_stop, PAGE_OF(address + done))) && copy->bytes;) {
		size_t offset = (address + done) % TARGET_PAGE_SIZE, part = MIN(size - done, TARGET_PAGE_SIZE - offset);

		memcpy(bytes + done, copy->bytes + offset, part);
		done += part;
	}
	return done;
}

static const void *kept_or_current(void *context, uint64_t address, enum page_use use)
{
	struct page_copies *copies = context;
	const struct page_copy *copy = find(&copies->at_stop, address);

	if (copy && copy->bytes)
		return copy->bytes;
	const void *bytes = page_reader_read(copies->reader, address);

	if (use == PAGE_DATA && is_late(copies)) {
		obtain(copies, address);
		copies->late_reads++;
	}
	return bytes;
}

static void note_write(void *context, uint64_t address)
{
	struct page_copies *copies = context;
	const struct page_copy *copy = find(&copies->at_stop, address);

	copies->late_writes += copy && !copy->bytes;
}

struct page_source page_copies_looking_ahead(struct page_copies *copies)
{
	return (struct page_source){kept_or_current, .context = copies, .on_first_write = note_write};
}

static const void *overlay(struct page_copies *copies, uint64_t address, const void *bytes,
			   const struct stack_copy *stack)
{
	uint64_t from = MAX(address, stack->address),
		 to = MIN(address + TARGET_PAGE_SIZE, stack->address + stack->size);

	if (!bytes || from >= to)
		return bytes;
	memcpy(copies->overlaid, bytes, TARGET_PAGE_SIZE);
	memcpy(copies->overlaid + (from - address), stack->bytes + (from - stack->address), to - from);
	return copies->overlaid;
}

static const void *memory_at_start(void *context, uint64_t address, enum page_use use)
{
	struct page_copies *copies = context;
	const struct page_copy *before = find(&copies->at_stop_before, address);

	return before ? before->bytes
		      : overlay(copies, address, kept_or_current(copies, address, use), &copies->at_start);
}

static const void *stack_at_end(void *context, uint64_t address)
{
	struct page_copies *copies = context;
	const struct stack_copy *sampled = &copies->at_end;
	uint64_t first = sampled->size ? PAGE_OF(sampled->address) : first_stack_page(copies);
	uint64_t end = sampled->size ? sampled->address + sampled->size : first + STACK_PAGES * TARGET_PAGE_SIZE;

	if (address < first || address >= end)
		return NULL;
	return overlay(copies, address, kept_or_current(copies, address, PAGE_DATA), sampled);
}

struct page_source page_copies_looking_back(struct page_copies *copies, struct stack_copy at_start,
					    struct stack_copy at_end)
{
	copies->at_start = at_start;
	copies->at_end = at_end;
	return (struct page_source){memory_at_start, stack_at_end, copies};
}
