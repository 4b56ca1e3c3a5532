#include "collectors/replay/x86_64/page_history.h"

#include "collectors/replay/x86_64/pagemap.h"

#include <stdlib.h>
#include <sys/param.h>

#define FEW_NUMERIC_PAGES 8

#define LEARNT_PER_WINDOW 768
#define HEAT_KEPT 0.93f
#define HALF_HEAT_RANK 512.0f
#define HISTORY_LIMIT 3000
#define HEAT_TO_REMEMBER 0.05f

#define REGION_PAGES 64
#define REGION_SIZE (REGION_PAGES * TARGET_PAGE_SIZE)
#define MOST_REGIONS 48

struct known_page {
	uint64_t address;
	float heat; /* windows that used it, the older ones counting less */
	bool written, numeric;
};

struct region {
	uint64_t address;
	uint64_t chosen; /* a bit for each page */
	unsigned written;
};

void page_history_learn(struct page_history *history, const struct touched_page *pages, size_t count)
{
	/* When there are too many, those used just once go: they belong to a stream that has moved on. */
	float least_heat = map_count(&history->pages) > HISTORY_LIMIT ? 1 : HEAT_TO_REMEMBER;

	MAP_FOR_EACH (struct known_page, page, &history->pages) {
		page->heat *= HEAT_KEPT;
		if (page->heat < least_heat)
			map_remove(&history->pages, page);
	}
	for (size_t i = 0; i < count && i < LEARNT_PER_WINDOW; i++) {
		if (pages[i].missing)
			continue;
		struct known_page *page =
			map_obtain(&history->pages, &pages[i].address, sizeof(uint64_t), sizeof(*page));

		page->address = pages[i].address;
		/* The busiest pages tend to be used first. */
		page->heat += 1 / (1 + i / HALF_HEAT_RANK);
		page->written |= pages[i].written;
		page->numeric = false;
	}
}

void page_history_mark_numeric(struct page_history *history, uint64_t address)
{
	struct known_page *page = map_find(&history->pages, &address, sizeof(address));

	if (page)
		page->numeric = true;
}

bool page_history_holds_integers(const struct page_history *history, uint64_t address)
{
	const struct known_page *page = map_find(&history->pages, &address, sizeof(address));

	return page && !page->numeric;
}

static int hottest_first(const void *a, const void *b)
{
	const struct known_page *first = a, *second = b;

	return (first->heat < second->heat) - (first->heat > second->heat);
}

static void choose(const struct page_history *history, bool written, size_t limit, bool with_numbers,
		   struct likely_pages *likely)
{
	AUTO_FREE struct known_page *pages = reallocate(NULL, map_count(&history->pages), sizeof(*pages));
	size_t count = 0;

	MAP_FOR_EACH (const struct known_page, page, &history->pages)
		if (page->written == written && (with_numbers || !page->numeric))
			pages[count++] = *page;
	qsort(pages, count, sizeof(*pages), hottest_first);
	for (size_t i = 0; i < count && i < limit; i++)
		likely->addresses[likely->count++] = pages[i].address;
}

static bool writes_few_numbers(const struct page_history *history)
{
	size_t count = 0;

	MAP_FOR_EACH (const struct known_page, page, &history->pages)
		count += page->written && page->numeric;
	return count <= FEW_NUMERIC_PAGES;
}

void page_history_choose(const struct page_history *history, size_t budget, bool with_numbers,
			 struct likely_pages *likely)
{
	likely->count = 0;
	choose(history, true, budget, with_numbers || writes_few_numbers(history), likely);
	likely->written = likely->count;
	choose(history, false, MAX(LIKELY_READ_PAGES, budget - likely->written), false, likely);
}

static int most_written_first(const void *a, const void *b)
{
	return (int)((const struct region *)b)->written - (int)((const struct region *)a)->written;
}

/* Returns how many there are. */
static size_t list_regions(const struct page_history *history, const struct likely_pages *likely,
			   struct region *regions)
{
	struct map by_address = {0};
	size_t count = 0;

	for (size_t i = 0; i < likely->count; i++) {
		uint64_t address = likely->addresses[i], start = address - address % REGION_SIZE;
		const struct known_page *page = map_find(&history->pages, &address, sizeof(address));
		struct region *region = map_obtain(&by_address, &start, sizeof(start), sizeof(*region));

		region->address = start;
		region->chosen |= UINT64_C(1) << (address - start) / TARGET_PAGE_SIZE;
		region->written += page->written && !page->numeric;
	}
	MAP_FOR_EACH (const struct region, region, &by_address)
		if (region->written)
			regions[count++] = *region;
	map_clear(&by_address);
	qsort(regions, count, sizeof(*regions), most_written_first);
	return count;
}

static void fill_region(int pagemap, const struct region *region, size_t budget, struct likely_pages *likely)
{
	uint64_t flags[REGION_PAGES];

	if (!pagemap_read(pagemap, region->address, flags, REGION_PAGES))
		return;
	for (size_t i = 0; i < REGION_PAGES && likely->count < budget; i++)
		if (!(region->chosen >> i & 1) && page_is_private(flags[i]))
			likely->addresses[likely->count++] = region->address + i * TARGET_PAGE_SIZE;
}

void page_history_add_neighbours(const struct page_history *history, pid_t pid, pid_t tid, size_t budget,
				 struct likely_pages *likely)
{
	if (likely->count >= budget)
		return;
	AUTO_FREE struct region *regions = reallocate(NULL, likely->count, sizeof(*regions));
	AUTO_CLOSE int pagemap = pagemap_open(pid, tid);
	size_t count = list_regions(history, likely, regions);

	for (size_t i = 0; i < count && i < MOST_REGIONS && likely->count < budget; i++)
		fill_region(pagemap, &regions[i], budget, likely);
}
