#include "collectors/replay/x86_64/snapshot.h"

#include "collectors/replay/x86_64/pagemap.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/uio.h>

#define HUGE_PAGE_SIZE (2 << 20)
#define STACK_PAGES 8

#define BATCH_PAGES (MOST_LIKELY_PAGES + LIKELY_READ_PAGES + STACK_PAGES)
#define SCOUTED_PAGES 1400
#define ARENA_PAGES (SCOUTED_PAGES + MOST_END_PAGES + STACK_PAGES)

void snapshot_init(struct snapshot *snapshot)
{
	*snapshot = (struct snapshot){
		.arena = aligned_alloc(HUGE_PAGE_SIZE, roundup(ARENA_PAGES * TARGET_PAGE_SIZE, HUGE_PAGE_SIZE)),
		.late = allocate(sizeof(*snapshot->late))};
	if (!snapshot->arena)
		abort();
	madvise(snapshot->arena, ARENA_PAGES * TARGET_PAGE_SIZE, MADV_HUGEPAGE);
}

void snapshot_prepare(struct snapshot *snapshot, pid_t pid, int pagemap)
{
	snapshot->pid = pid;
	snapshot->pagemap = pagemap;
	snapshot->arena_used = 0;
	map_clear(&snapshot->copies);
	late_pages_reset(snapshot->late, pid, pagemap);
	/* Page faults in the arena would lengthen the pause. */
	for (size_t page = 0; page < snapshot->likely.count + 2 * STACK_PAGES + MOST_END_PAGES; page++)
		snapshot->arena[page * TARGET_PAGE_SIZE] = 0;
}

static struct page_copy *copy_of(struct snapshot *snapshot, uint64_t address)
{
	struct page_copy *copy = map_obtain(&snapshot->copies, &address, sizeof(address), sizeof(*copy));

	copy->address = address;
	return copy;
}

struct batch {
	uint64_t addresses[BATCH_PAGES];
	size_t count;
};

static int ascending(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) - (*(const uint64_t *)a < *(const uint64_t *)b);
}

static void batch_sort_without_repeats(struct batch *batch)
{
	size_t kept = 0;

	qsort(batch->addresses, batch->count, sizeof(uint64_t), ascending);
	for (size_t i = 0; i < batch->count; i++)
		if (!kept || batch->addresses[i] != batch->addresses[kept - 1])
			batch->addresses[kept++] = batch->addresses[i];
	batch->count = kept;
}

/* Reads into the arena's free part, and returns how many pages came before the first unreadable one. */
static size_t read_pages(struct snapshot *snapshot, const uint64_t *addresses, size_t count)
{
	struct iovec local = {snapshot->arena + snapshot->arena_used * TARGET_PAGE_SIZE, count * TARGET_PAGE_SIZE};
	struct iovec runs[BATCH_PAGES];
	size_t run_count = 0;

	for (size_t i = 0; i < count; i++) {
		if (i && addresses[i] == addresses[i - 1] + TARGET_PAGE_SIZE)
			runs[run_count - 1].iov_len += TARGET_PAGE_SIZE;
		else
			runs[run_count++] = (struct iovec){(void *)addresses[i], TARGET_PAGE_SIZE};
	}
	ssize_t size = process_vm_readv(snapshot->pid, &local, 1, runs, run_count, 0);
	return size < 0 ? 0 : size / TARGET_PAGE_SIZE;
}

static void copy_batch(struct snapshot *snapshot, struct batch *batch, bool at_end)
{
	batch_sort_without_repeats(batch);
	for (size_t next = 0; next < batch->count; next++) {
		for (size_t left = read_pages(snapshot, batch->addresses + next, batch->count - next); left; left--) {
			struct page_copy *copy = copy_of(snapshot, batch->addresses[next++]);

			*(at_end ? &copy->at_end : &copy->at_start) =
				snapshot->arena + snapshot->arena_used++ * TARGET_PAGE_SIZE;
		}
	}
}

static struct batch stack_and_likely(const struct snapshot *snapshot, uint64_t stack_pointer, size_t likely_count)
{
	struct batch batch = {.count = 0};

	for (size_t i = 0; i < STACK_PAGES; i++)
		batch.addresses[batch.count++] = PAGE_OF(stack_pointer - RED_ZONE) + i * TARGET_PAGE_SIZE;
	for (size_t i = 0; i < likely_count; i++)
		batch.addresses[batch.count++] = snapshot->likely.addresses[i];
	return batch;
}

void snapshot_copy_start(struct snapshot *snapshot, uint64_t stack_pointer)
{
	struct batch batch = stack_and_likely(snapshot, stack_pointer, snapshot->likely.count);

	copy_batch(snapshot, &batch, false);
}

void snapshot_copy_end(struct snapshot *snapshot, uint64_t stack_pointer, size_t page_budget)
{
	struct batch batch = stack_and_likely(snapshot, stack_pointer, MIN(snapshot->likely.written, page_budget));

	copy_batch(snapshot, &batch, true);
}

static const void *copy_at_start(const struct snapshot *snapshot, uint64_t address)
{
	const struct page_copy *copy = map_find(&snapshot->copies, &address, sizeof(address));

	return copy ? copy->at_start : NULL;
}

static void *lend_page(void *context, uint64_t address)
{
	struct snapshot *snapshot = context;

	return copy_at_start(snapshot, address) ? NULL : image_page(&snapshot->image, address);
}

static const void *page_at_start(void *context, uint64_t address, enum page_use use)
{
	static const unsigned char zeros[TARGET_PAGE_SIZE];
	struct snapshot *snapshot = context;
	const void *page = copy_at_start(snapshot, address);

	(void)use;
	if (page)
		return page;
	if (image_is_blank(&snapshot->image, address))
		return zeros;
	return late_pages_read(snapshot->late, address);
}

static const void *page_at_end(void *context, uint64_t address)
{
	const struct snapshot *snapshot = context;
	const struct page_copy *copy = map_find(&snapshot->copies, &address, sizeof(address));

	return copy && copy->at_start ? copy->at_end : NULL;
}

static const void *scout_page(void *context, uint64_t address, enum page_use use)
{
	struct snapshot *snapshot = context;

	/* Code is never withheld, as the interpreter would then discard its translations. */
	if (use == PAGE_CODE)
		return page_at_start(context, address, use);
	struct page_copy *copy = copy_of(snapshot, address);
	if (!copy->at_start && snapshot->arena_used < SCOUTED_PAGES && read_pages(snapshot, &address, 1))
		copy->at_start = snapshot->arena + snapshot->arena_used++ * TARGET_PAGE_SIZE;
	return copy->at_start;
}

struct page_source snapshot_scouting_source(struct snapshot *snapshot)
{
	return (struct page_source){scout_page, page_at_end, snapshot, NULL};
}

struct page_source snapshot_source(struct snapshot *snapshot)
{
	return (struct page_source){page_at_start, page_at_end, snapshot, snapshot->image.used ? lend_page : NULL};
}

static bool is_private(const struct snapshot *snapshot, uint64_t address)
{
	uint64_t flags;

	return pagemap_read(snapshot->pagemap, address, &flags, 1) && page_is_private(flags);
}

struct page_list snapshot_private_changes(struct snapshot *snapshot)
{
	snapshot->changed.count = 0;
	MAP_FOR_EACH (const struct page_copy, copy, &snapshot->copies) {
		if (!copy->at_start || !copy->at_end || memcmp(copy->at_start, copy->at_end, TARGET_PAGE_SIZE) == 0)
			continue;
		if (!is_private(snapshot, copy->address))
			return (struct page_list){0};
		*ARRAY_PUSH(snapshot->changed) = copy->address;
	}
	return (struct page_list){snapshot->changed.items, snapshot->changed.count};
}

struct shortfall snapshot_shortfall(const struct snapshot *snapshot, const struct touched_page *pages, size_t count)
{
	struct shortfall shortfall = {0};

	for (const struct touched_page *page = pages; page < pages + count; page++) {
		if (page->missing || copy_at_start(snapshot, page->address))
			continue;
		shortfall.pages++;
		shortfall.changes += page->written && !page->numeric;
	}
	return shortfall;
}

void snapshot_teach_history(const struct snapshot *snapshot, const struct touched_page *pages, size_t count,
			    struct page_history *history)
{
	page_history_learn(history, pages, count);
	for (const struct touched_page *page = pages; page < pages + count; page++) {
		const struct page_copy *copy =
			page->written ? map_find(&snapshot->copies, &page->address, sizeof(page->address)) : NULL;

		if (copy && copy->at_start && copy->at_end)
			page_history_note_comparison(history, page->address, copy->at_start, copy->at_end);
	}
}
