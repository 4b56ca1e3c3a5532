/* This process's own pages stand for a target's, and its writes for those of a thread that has resumed. */
#include "base/memory.h"
#include "collectors/replay/capture/page_copies.h"
#include "procfs/pagemap.h"
#include "tests/unit/unit.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define PAGES (MOST_KEPT_PAGES + 1)
#define STACK_PAGE 1
#define HEAP_PAGE 8
enum { AT_THE_STOP = 1, LATER, SAMPLED };

struct rig {
	struct page_copies copies;
	unsigned char (*pages)[TARGET_PAGE_SIZE];
};

static uint64_t address_of(const struct rig *rig, unsigned page)
{
	return (uintptr_t)rig->pages[page];
}

/* The red zone reaches into the page below that of the stack pointer. */
static void stop(struct rig *rig, double pause_ends)
{
	page_copies_begin_stop(&rig->copies, address_of(rig, STACK_PAGE + 1) + 8, pause_ends);
}

static void resume(struct rig *rig)
{
	rig->copies.pause_ends = 0;
	memset(rig->pages, LATER, PAGES * sizeof(*rig->pages));
}

static int set_up(void **state)
{
	struct rig *rig = *state = allocate(sizeof(*rig));

	rig->pages = aligned_alloc(TARGET_PAGE_SIZE, PAGES * sizeof(*rig->pages));
	memset(rig->pages, AT_THE_STOP, PAGES * sizeof(*rig->pages));
	page_copies_init(&rig->copies);
	page_copies_choose_target(&rig->copies, getpid(), pagemap_open(getpid(), getpid()), false);
	stop(rig, INFINITY);
	return 0;
}

static int tear_down(void **state)
{
	struct rig *rig = *state;

	close(rig->copies.reader->pagemap);
	page_copies_deinit(&rig->copies);
	free(rig->pages);
	free(rig);
	return 0;
}

static const unsigned char *page_of(struct rig *rig, struct page_source source, unsigned page)
{
	const unsigned char *bytes = source.at_start(source.context, address_of(rig, page), PAGE_DATA);

	assert_non_null(bytes);
	return bytes;
}

static void the_stack_and_kept_pages_stay_as_at_the_stop(void **state)
{
	struct rig *rig = *state;
	struct page_source source = page_copies_looking_ahead(&rig->copies);

	page_copies_keep(&rig->copies, address_of(rig, HEAP_PAGE));
	resume(rig);
	for (unsigned i = 0; i < 3; i++)
		assert_int_equal(page_of(rig, source, STACK_PAGE + i)[9], AT_THE_STOP);
	assert_int_equal(page_of(rig, source, HEAP_PAGE)[9], AT_THE_STOP);
	assert_int_equal(rig->copies.late_reads, 0);
	assert_int_equal(page_of(rig, source, 3 * HEAP_PAGE)[9], LATER);
	assert_int_equal(rig->copies.late_reads, 1);
}

static void only_writes_to_data_that_was_read_late_are_late(void **state)
{
	struct rig *rig = *state;
	struct page_source source = page_copies_looking_ahead(&rig->copies);
	const unsigned in_time = HEAP_PAGE, late = 2 * HEAP_PAGE, code = 3 * HEAP_PAGE;

	page_of(rig, source, in_time);
	resume(rig);
	page_of(rig, source, late);
	source.at_start(source.context, address_of(rig, code), PAGE_CODE);
	assert_int_equal(rig->copies.late_reads, 1);
	source.on_first_write(source.context, address_of(rig, in_time));
	source.on_first_write(source.context, address_of(rig, STACK_PAGE));
	assert_int_equal(rig->copies.late_writes, 0);
	source.on_first_write(source.context, address_of(rig, late));
	assert_int_equal(rig->copies.late_writes, 1);
}

static void a_stack_that_is_copied_after_the_pause_is_late(void **state)
{
	struct rig *rig = *state;

	stop(rig, 0);
	assert_int_equal(rig->copies.late_reads, 3);
}

static void a_second_stop_keeps_nothing_of_the_first(void **state)
{
	struct rig *rig = *state;
	struct page_source source = page_copies_looking_ahead(&rig->copies);

	page_copies_keep(&rig->copies, address_of(rig, HEAP_PAGE));
	resume(rig);
	page_of(rig, source, 2 * HEAP_PAGE);
	source.on_first_write(source.context, address_of(rig, 2 * HEAP_PAGE));
	stop(rig, INFINITY);
	assert_int_equal(page_of(rig, source, STACK_PAGE)[0], LATER);
	assert_int_equal(page_of(rig, source, HEAP_PAGE)[0], LATER);
	source.on_first_write(source.context, address_of(rig, 2 * HEAP_PAGE));
	assert_int_equal(rig->copies.late_reads + rig->copies.late_writes, 0);
}

static void reading_crosses_kept_pages_and_ends_with_them(void **state)
{
	struct rig *rig = *state;
	unsigned char bytes[100];

	rig->pages[STACK_PAGE + 1][0] = SAMPLED;
	stop(rig, INFINITY);
	resume(rig);
	assert_int_equal(page_copies_read(&rig->copies, address_of(rig, STACK_PAGE + 1) - 1, bytes, 100), 100);
	assert_memory_equal(bytes, ((unsigned char[]){AT_THE_STOP, SAMPLED, AT_THE_STOP}), 3);
	page_of(rig, page_copies_looking_ahead(&rig->copies), STACK_PAGE + 3);
	assert_int_equal(page_copies_read(&rig->copies, address_of(rig, STACK_PAGE + 3) - 40, bytes, 100), 40);
}

static void pages_past_the_limit_are_not_kept(void **state)
{
	struct rig *rig = *state;
	unsigned char byte;

	for (unsigned i = 0; i < PAGES; i++)
		page_copies_keep(&rig->copies, address_of(rig, i));
	for (unsigned i = 0; i < PAGES; i++)
		assert_int_equal(page_copies_read(&rig->copies, address_of(rig, i), &byte, 1), i < MOST_KEPT_PAGES);
}

static void a_window_starts_on_the_sampled_stack_and_ends_on_that_of_the_stop(void **state)
{
	struct rig *rig = *state;
	unsigned char sampled[48];
	const size_t below = 16;

	memset(sampled, SAMPLED, sizeof(sampled));
	page_copies_keep(&rig->copies, address_of(rig, HEAP_PAGE));
	resume(rig);
	struct page_source source = page_copies_looking_back(
		&rig->copies, (struct stack_copy){address_of(rig, STACK_PAGE + 1) - below, sampled, sizeof(sampled)},
		(struct stack_copy){0});

	for (unsigned page = 0; page < 3; page++) {
		const unsigned char *at_start = page_of(rig, source, STACK_PAGE + page);
		const unsigned char *at_end = source.at_end(source.context, address_of(rig, STACK_PAGE + page));

		for (size_t i = 0; i < TARGET_PAGE_SIZE; i++) {
			size_t into_sample = page * TARGET_PAGE_SIZE + i - (TARGET_PAGE_SIZE - below);

			assert_int_equal(at_start[i], into_sample < sizeof(sampled) ? SAMPLED : AT_THE_STOP);
			assert_int_equal(at_end[i], AT_THE_STOP);
		}
	}
	assert_null(source.at_end(source.context, address_of(rig, STACK_PAGE - 1)));
	assert_null(source.at_end(source.context, address_of(rig, HEAP_PAGE)));
}

static void a_window_between_stops_starts_on_the_pages_of_the_first(void **state)
{
	struct rig *rig = *state;

	page_copies_keep(&rig->copies, address_of(rig, HEAP_PAGE));
	page_copies_set_aside(&rig->copies);
	resume(rig);
	stop(rig, INFINITY);
	struct page_source source =
		page_copies_looking_back(&rig->copies, (struct stack_copy){0}, (struct stack_copy){0});

	assert_int_equal(page_of(rig, source, HEAP_PAGE)[0], AT_THE_STOP);
	assert_int_equal(page_of(rig, source, 2 * HEAP_PAGE)[0], LATER);
	assert_int_equal(*(const char *)source.at_end(source.context, address_of(rig, STACK_PAGE)), LATER);
	assert_int_equal(page_of(rig, page_copies_looking_ahead(&rig->copies), HEAP_PAGE)[0], LATER);
	page_copies_choose_target(&rig->copies, getpid(), rig->copies.reader->pagemap, false);
	assert_int_equal(page_of(rig, source, HEAP_PAGE)[0], LATER);
}

static void a_window_may_end_on_a_sampled_stack(void **state)
{
	struct rig *rig = *state;
	unsigned char sampled[48];
	uint64_t page = address_of(rig, STACK_PAGE + 1);

	memset(sampled, SAMPLED, sizeof(sampled));
	resume(rig);
	struct page_source source = page_copies_looking_back(&rig->copies, (struct stack_copy){0},
							     (struct stack_copy){page, sampled, sizeof(sampled)});
	const unsigned char *at_end = source.at_end(source.context, page);

	for (size_t i = 0; i < TARGET_PAGE_SIZE; i++)
		assert_int_equal(at_end[i], i < sizeof(sampled) ? SAMPLED : AT_THE_STOP);
	assert_null(source.at_end(source.context, page - TARGET_PAGE_SIZE));
	assert_null(source.at_end(source.context, page + TARGET_PAGE_SIZE));
}

#define TEST(name) cmocka_unit_test_setup_teardown(name, set_up, tear_down)

int main(void)
{
	const struct CMUnitTest tests[] = {
		TEST(the_stack_and_kept_pages_stay_as_at_the_stop),
		TEST(only_writes_to_data_that_was_read_late_are_late),
		TEST(a_stack_that_is_copied_after_the_pause_is_late),
		TEST(a_second_stop_keeps_nothing_of_the_first),
		TEST(reading_crosses_kept_pages_and_ends_with_them),
		TEST(pages_past_the_limit_are_not_kept),
		TEST(a_window_between_stops_starts_on_the_pages_of_the_first),
		TEST(a_window_may_end_on_a_sampled_stack),
		TEST(a_window_starts_on_the_sampled_stack_and_ends_on_that_of_the_stop),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
