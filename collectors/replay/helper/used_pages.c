#include "collectors/replay/helper/used_pages.h"

static bool holds(const struct page_list *list, uint64_t address)
{
	for (size_t i = 0; i < list->count; i++)
		if (list->addresses[i] == address)
			return true;
	return false;
}

/* Returns whether it held all of the path's pages already. */
static bool renew(struct page_list *list, const struct window_result *result, bool written)
{
	struct page_list renewed = {0};
	bool held_all = true;

	for (const struct touched_page *page = result->pages; page < result->pages + result->page_count; page++)
		if (page->written == written && !page->missing && renewed.count < MOST_KEPT_PAGES) {
			renewed.addresses[renewed.count++] = page->address;
			held_all &= holds(list, page->address);
		}
	for (size_t i = 0; i < list->count && renewed.count < MOST_KEPT_PAGES; i++)
		if (!holds(&renewed, list->addresses[i]))
			renewed.addresses[renewed.count++] = list->addresses[i];
	*list = renewed;
	return held_all;
}

void used_pages_note(struct used_pages *used, const struct window_result *result)
{
	used->foreseen = renew(&used->written, result, true) ? result->interpreted : 0;
	renew(&used->read, result, false);
}
