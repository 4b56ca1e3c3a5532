/* Which pages are copied for the next window, after windows that use a small heap among large arrays. */
#include "collectors/replay/x86_64/page_history.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

#define HEAP 0x10000000
#define HEAP_PAGES 100
#define ARRAYS 0x20000000
#define STREAM_PAGES 2000

struct rig {
	struct page_history history;
	ARRAY(struct touched_page) window;
	struct likely_pages likely;
};

static int set_up(void **state)
{
	*state = allocate(sizeof(struct rig));
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	map_clear(&rig->history.pages);
	free(rig->window.items);
	free(rig);
	return 0;
}

static void touch(struct rig *rig, struct touched_page first, size_t count)
{
	for (; count--; first.address += TARGET_PAGE_SIZE)
		*ARRAY_PUSH(rig->window) = first;
}

static void end_window(struct rig *rig)
{
	page_history_learn(&rig->history, rig->window.items, rig->window.count);
	rig->window.count = 0;
}

static size_t heap_pages_chosen(struct rig *rig, size_t budget, bool with_numbers)
{
	size_t count = 0;

	page_history_choose(&rig->history, budget, with_numbers, &rig->likely);
	for (size_t i = 0; i < rig->likely.count; i++)
		count += rig->likely.addresses[i] < ARRAYS;
	return count;
}

static void streams_do_not_crowd_out_a_heap(void **state)
{
	struct rig *rig = *state;
	uint64_t next = ARRAYS;

	for (int window = 0; window < 10; window++) {
		for (int written = 0; written < 2; written++, next += STREAM_PAGES * TARGET_PAGE_SIZE)
			touch(rig, (struct touched_page){next, .written = written, .numeric = written}, STREAM_PAGES);
		touch(rig, (struct touched_page){HEAP, .written = true}, window ? 0 : HEAP_PAGES);
		end_window(rig);
		assert_int_equal(heap_pages_chosen(rig, HEAP_PAGES, true), HEAP_PAGES);
	}
}

static void a_page_that_held_integers_is_copied_for_a_while(void **state)
{
	struct rig *rig = *state;

	for (int window = 0; window < 30; window++) {
		touch(rig, (struct touched_page){ARRAYS, .written = true, .numeric = true}, HEAP_PAGES);
		touch(rig, (struct touched_page){HEAP, .written = true, .numeric = window > 0}, 1);
		end_window(rig);
		if (window < 5)
			assert_int_equal(heap_pages_chosen(rig, MOST_LIKELY_PAGES, false), 1);
	}
	assert_int_equal(heap_pages_chosen(rig, MOST_LIKELY_PAGES, false), 0);
}

static void a_counter_is_compared_before_what_never_or_wholly_changes(void **state)
{
	enum { UNCHANGED, REWRITTEN, UNTRIED, COUNTER, PAGES };
	struct rig *rig = *state;
	uint64_t before[PAGE_WORDS] = {0}, counted[PAGE_WORDS] = {[7] = 1}, rewritten[PAGE_WORDS];

	for (size_t i = 0; i < PAGE_WORDS; i++)
		rewritten[i] = i;
	touch(rig, (struct touched_page){HEAP, .written = true}, PAGES);
	end_window(rig);
	page_history_note_comparison(&rig->history, HEAP + UNCHANGED * TARGET_PAGE_SIZE, before, before);
	page_history_note_comparison(&rig->history, HEAP + REWRITTEN * TARGET_PAGE_SIZE, before, rewritten);
	page_history_note_comparison(&rig->history, HEAP + COUNTER * TARGET_PAGE_SIZE, before, counted);
	assert_int_equal(heap_pages_chosen(rig, PAGES, false), PAGES);
	assert_int_equal(rig->likely.addresses[0], HEAP + COUNTER * TARGET_PAGE_SIZE);
	assert_int_equal(rig->likely.addresses[1], HEAP + UNTRIED * TARGET_PAGE_SIZE);
}

int main(void)
{
#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)
	const struct CMUnitTest tests[] = {
		TEST(streams_do_not_crowd_out_a_heap),
		TEST(a_page_that_held_integers_is_copied_for_a_while),
		TEST(a_counter_is_compared_before_what_never_or_wholly_changes),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
