#include "collectors/replay/x86_64/page_history.h"

#include "collectors/replay/x86_64/pagemap.h"

#include <stdlib.h>
#include <sys/param.h>

#define FEW_NUMERIC_PAGES 8
/* Pages that no window was seen to change seldom do. More than these are an index or a table. */
#define MOST_READ_PAGES 192

#define LEARNT_OF_A_KIND 768 /* from one window */
#define HEAT_KEPT 0.93f
#define HALF_HEAT_RANK 512.0f
#define MOST_OF_A_KIND 2000
#define HEAT_TO_REMEMBER 0.05f
#define WINDOWS_TO_BECOME_NUMERIC 12
#define TELLING_LEARNING_RATE 0.3f
#define WEIGHT_OF_TELLING 0.9f
#define FEW_CHANGED_WORDS 128

#define REGION_PAGES 64
#define REGION_SIZE (REGION_PAGES * TARGET_PAGE_SIZE)
#define MOST_REGIONS 48

/* In the order of their claim to be copied. Numbers that are only read have none. */
enum page_kind { WRITTEN_INTEGERS, WRITTEN_NUMBERS, READ_INTEGERS, READ_NUMBERS, PAGE_KINDS };
#define BIT_OF(kind) (1U << (kind))

struct known_page {
	uint64_t address;
	float heat;    /* windows that used it, the older ones counting less */
	float telling; /* from -1 to 1: whether comparing it shows where a window ends */
	unsigned char windows_until_numeric;
	bool written;
};

struct census {
	size_t pages[PAGE_KINDS];
};

struct region {
	uint64_t address;
	uint64_t chosen; /* a bit for each page */
	unsigned written;
};

static enum page_kind kind_of(bool written, bool numeric)
{
	if (written)
		return numeric ? WRITTEN_NUMBERS : WRITTEN_INTEGERS;
	return numeric ? READ_NUMBERS : READ_INTEGERS;
}

static enum page_kind known_kind(const struct known_page *page)
{
	return kind_of(page->written, !page->windows_until_numeric);
}

static struct census take_census(const struct page_history *history)
{
	struct census census = {0};

	MAP_FOR_EACH (const struct known_page, page, &history->pages)
		census.pages[known_kind(page)]++;
	return census;
}

/* Of a kind that has too many, those used just once go: they belong to a stream that has moved on. */
static void grow_older(struct page_history *history)
{
	struct census census = take_census(history);

	MAP_FOR_EACH (struct known_page, page, &history->pages) {
		bool crowded = census.pages[known_kind(page)] > MOST_OF_A_KIND;

		page->heat *= HEAT_KEPT;
		page->telling *= HEAT_KEPT;
		if (page->heat < (crowded ? 1 : HEAT_TO_REMEMBER))
			map_remove(&history->pages, page);
	}
}

/* Each kind has its own limits, or a stream would crowd out the heap of the code between its passes. */
void page_history_learn(struct page_history *history, const struct touched_page *pages, size_t count)
{
	size_t learnt[PAGE_KINDS] = {0};

	grow_older(history);
	for (const struct touched_page *used = pages; used < pages + count; used++) {
		enum page_kind kind = kind_of(used->written, used->numeric);

		if (used->missing || kind == READ_NUMBERS || learnt[kind] == LEARNT_OF_A_KIND)
			continue;
		struct known_page *page = map_obtain(&history->pages, &used->address, sizeof(uint64_t), sizeof(*page));

		page->address = used->address;
		/* The busiest pages tend to be used first. */
		page->heat += 1 / (1 + learnt[kind]++ / HALF_HEAT_RANK);
		page->written |= used->written;
		/* An allocator's records come and go among the numbers. */
		if (!used->numeric)
			page->windows_until_numeric = WINDOWS_TO_BECOME_NUMERIC;
		else if (page->windows_until_numeric)
			page->windows_until_numeric--;
	}
}

/* An array that is rewritten in every turn of an outer loop cannot tell one turn from the next. Its counter can. */
void page_history_note_comparison(struct page_history *history, uint64_t address, const uint64_t *at_start,
				  const uint64_t *at_end)
{
	struct known_page *page = map_find(&history->pages, &address, sizeof(address));
	size_t changed = 0;

	if (!page)
		return;
	for (size_t i = 0; i < PAGE_WORDS; i++)
		changed += at_start[i] != at_end[i];
	page->telling += TELLING_LEARNING_RATE * ((changed && changed <= FEW_CHANGED_WORDS ? 1 : -1) - page->telling);
}

static int hottest_first(const void *a, const void *b)
{
	const struct known_page *first = a, *second = b;

	return (first->heat < second->heat) - (first->heat > second->heat);
}

static float worth_of_comparing(const struct known_page *page)
{
	return page->heat * (1 + WEIGHT_OF_TELLING * page->telling);
}

static int most_telling_first(const void *a, const void *b)
{
	return (worth_of_comparing(a) < worth_of_comparing(b)) - (worth_of_comparing(a) > worth_of_comparing(b));
}

static void choose(const struct page_history *history, unsigned kinds, size_t limit, struct likely_pages *likely)
{
	AUTO_FREE struct known_page *pages = reallocate(NULL, map_count(&history->pages), sizeof(*pages));
	size_t count = 0;

	MAP_FOR_EACH (const struct known_page, page, &history->pages)
		if (kinds & BIT_OF(known_kind(page)))
			pages[count++] = *page;
	qsort(pages, count, sizeof(*pages), hottest_first);
	count = MIN(count, limit);
	qsort(pages, count, sizeof(*pages), most_telling_first);
	for (size_t i = 0; i < count; i++)
		likely->addresses[likely->count++] = pages[i].address;
}

void page_history_choose(const struct page_history *history, size_t budget, bool with_numbers,
			 struct likely_pages *likely)
{
	struct census census = take_census(history);
	bool few_numbers = census.pages[WRITTEN_NUMBERS] <= FEW_NUMERIC_PAGES;

	likely->count = 0;
	choose(history, BIT_OF(WRITTEN_INTEGERS) | (few_numbers ? BIT_OF(WRITTEN_NUMBERS) : 0), budget, likely);
	size_t left = budget - likely->count, reads = MIN(census.pages[READ_INTEGERS], MOST_READ_PAGES);
	if (!few_numbers && with_numbers)
		choose(history, BIT_OF(WRITTEN_NUMBERS), left - MIN(left / 2, reads), likely);
	likely->written = likely->count;
	choose(history, BIT_OF(READ_INTEGERS), MAX(LIKELY_READ_PAGES, MIN(reads, budget - likely->written)), likely);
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
		region->written += known_kind(page) == WRITTEN_INTEGERS;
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

void page_history_add_neighbours(const struct page_history *history, int pagemap, size_t budget,
				 struct likely_pages *likely)
{
	if (likely->count >= budget)
		return;
	AUTO_FREE struct region *regions = reallocate(NULL, likely->count, sizeof(*regions));
	size_t count = list_regions(history, likely, regions);

	for (size_t i = 0; i < count && i < MOST_REGIONS && likely->count < budget; i++)
		fill_region(pagemap, &regions[i], budget, likely);
}
