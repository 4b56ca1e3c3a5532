#include "collectors/replay/helper/written_pages.h"

/* A good part of what runs between two stops. */
#define TELLING_INSTRUCTIONS 250000

static bool holds(const struct written_pages *written, uint64_t address)
{
	for (size_t i = 0; i < written->count; i++)
		if (written->addresses[i] == address)
			return true;
	return false;
}

void written_pages_note(struct written_pages *written, const struct window_result *result)
{
	struct written_pages renewed = {0};

	for (const struct touched_page *page = result->pages; page < result->pages + result->page_count; page++)
		if (page->written && !page->missing && renewed.count < MOST_KEPT_PAGES)
			renewed.addresses[renewed.count++] = page->address;
	renewed.was_foreseen = renewed.count && result->interpreted > TELLING_INSTRUCTIONS;
	for (size_t i = 0; i < renewed.count; i++)
		renewed.was_foreseen &= holds(written, renewed.addresses[i]);
	for (size_t i = 0; i < written->count && renewed.count < MOST_KEPT_PAGES; i++)
		if (!holds(&renewed, written->addresses[i]))
			renewed.addresses[renewed.count++] = written->addresses[i];
	*written = renewed;
}
