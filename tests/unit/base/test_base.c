#include "base/clock.h"
#include "base/error.h"
#include "base/file.h"
#include "base/map.h"
#include "base/memory.h"
#include "base/text.h"
#include "tests/unit/base/scratch.h"
#include "tests/unit/unit.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

static void foreign_text_becomes_harmless(UNUSED_STATE)
{
	static const char *const cases[][2] = {
		{"plain (name) <a=b>", "plain (name) <a=b>"},
		{"計算 é", "計算 é"},
		{"a\nb\tc\033[2J\177", "a?b?c?[2J?"},
		{"\xc2\x9b"
		 "31m",
		 "?31m"},
		{"left\xe2\x80\x8fright\xe2\x80\xa8", "left?right?"},
		{"cut\xe8\xa8", "cut??"},
		{"\xc0\xaf\xed\xa0\x80", "?????"},
		{"", ""},
	};

	for (size_t i = 0; i < COUNT_OF(cases); i++) {
		AUTO_FREE char *clean = text_clean(cases[i][0]);

		assert_string_equal(clean, cases[i][1]);
	}
}

static void text_can_be_replaced_by_itself(UNUSED_STATE)
{
	char *slot = NULL;

	text_replace(&slot, "a\n");
	text_replace(&slot, slot);
	assert_string_equal(slot, "a?");
	text_replace(&slot, NULL);
	assert_null(slot);
}

static void map_values_keep_their_place_and_order(UNUSED_STATE)
{
	struct map map = {0};
	int *first = map_obtain(&map, &(int){0}, sizeof(int), sizeof(int)), expected = 0;

	for (int key = 0; key < 5000; key++)
		*(int *)map_obtain(&map, &key, sizeof(key), sizeof(int)) += key;
	assert_ptr_equal(map_find(&map, &(int){0}, sizeof(int)), first);
	MAP_FOR_EACH (int, value, &map) {
		assert_int_equal(*value, expected++);
		if (*value % 2)
			map_remove(&map, value);
	}
	assert_int_equal(expected, 5000);
	assert_int_equal(map_count(&map), 2500);
	assert_null(map_find(&map, &(int){7}, sizeof(int)));
	map_clear(&map);
	assert_null(map_first(&map));
}

static void arrays_grow_with_zeroed_items(UNUSED_STATE)
{
	ARRAY(long) numbers = {0};
	long sum = 0;

	for (int i = 1; i <= 100; i++)
		*ARRAY_PUSH(numbers) += i;
	ARRAY_FOR_EACH (number, numbers)
		sum += *number;
	free(numbers.items);
	assert_int_equal(sum, 5050);
}

static void fields_match_only_whole_names(UNUSED_STATE)
{
	const char *text =
		"nonvoluntary_ctxt_switches:\t7\nvoluntary_ctxt_switches:\t9\nnr_periods_x 1\nnr_periods 3\n";

	assert_near(field_number(text, "voluntary_ctxt_switches"), 9, 0);
	assert_near(field_number(text, "nr_periods"), 3, 0);
	assert_true(isnan(field_number(text, "periods")));
}

static void a_file_without_a_number_gives_nan(UNUSED_STATE)
{
	char start[4];

	scratch_write("quota", "40000 100000\n");
	scratch_write("unlimited", "max 100000\n");
	assert_near(file_number("%s", "quota"), 40000, 0);
	assert_true(isnan(file_number("unlimited")));
	assert_true(isnan(file_number("missing")));
	assert_true(file_read(start, sizeof(start), "quota"));
	assert_string_equal(start, "400");
	assert_false(file_read(start, sizeof(start), "missing"));
	assert_int_equal(errno, ENOENT);
}

static void errors_carry_errno_and_status(UNUSED_STATE)
{
	struct error error;

	errno = ENOENT;
	assert_false(fail(&error, STATUS_USAGE, "%s: %m", "x"));
	assert_string_equal(error.message, "x: No such file or directory");
	assert_int_equal(error.status, 2);
}

static void timeouts_suit_poll(UNUSED_STATE)
{
	assert_int_equal(clock_timeout(INFINITY), -1);
	assert_int_equal(clock_timeout(clock_now() - 1), 0);
	assert_int_equal(clock_timeout(1e18), INT32_MAX);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(foreign_text_becomes_harmless),
		cmocka_unit_test(text_can_be_replaced_by_itself),
		cmocka_unit_test(map_values_keep_their_place_and_order),
		cmocka_unit_test(arrays_grow_with_zeroed_items),
		cmocka_unit_test(fields_match_only_whole_names),
		scratch_test(a_file_without_a_number_gives_nan),
		cmocka_unit_test(errors_carry_errno_and_status),
		cmocka_unit_test(timeouts_suit_poll),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
