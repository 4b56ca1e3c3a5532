#include "model/events.h"
#include "model/merge.h"
#include "tests/unit/model/profiles.h"
#include "tests/unit/unit.h"

#include <string.h>

/* Each letter names an event, whose count in every row is that letter's code. */
static struct profile *run_counting(const char *letters)
{
	struct profile *profile = profile_create();
	struct thread *thread = profile_thread(profile, (struct thread_id){.pid = 1, .tid = 1});

	for (int slot = 0; letters[slot]; slot++) {
		profile->run.events[slot] = string_format("%c", letters[slot]);
		profile_gap(profile, Q_EXTRA_EVENT + slot, profile->run.events[slot]);
		profile_add_to_thread(profile, thread, Q_EXTRA_EVENT + slot, amount_from_os(letters[slot]));
		cell_add(thread_cell(thread, profile_function(profile, "f", "m")), Q_EXTRA_EVENT + slot,
			 amount_from_os(letters[slot]));
	}
	return profile;
}

static void assert_counted(struct profile *profile, const char *name, double sum)
{
	struct thread *thread = profile_thread(profile, (struct thread_id){.pid = 1, .tid = 1});
	struct function *function = profile_function(profile, "f", "m");
	const struct tally *rows[] = {&profile->total, &thread->tally, &function->tally,
				      &thread_cell(thread, function)->tally};
	int slot = event_slot(&profile->run, name);

	assert_int_not_equal(slot, NO_SLOT);
	assert_int_equal(strcasecmp(profile->gaps[Q_EXTRA_EVENT + slot], name), 0);
	for (size_t i = 0; i < COUNT_OF(rows); i++)
		assert_near(tally_sum(rows[i], Q_EXTRA_EVENT + slot), sum, 0);
}

static void merging_matches_events_by_name(UNUSED_STATE)
{
	struct profile *into = run_counting("abc"), *other = run_counting("dAb");

	profile_merge(into, other);
	assert_counted(into, "a", 'a' + 'A');
	assert_counted(into, "b", 2 * 'b');
	assert_counted(into, "c", 'c');
	assert_counted(into, "d", 'd');
	profile_destroy(into);
	profile_destroy(other);
}

static void a_ninth_event_is_left_out_with_a_warning(UNUSED_STATE)
{
	struct profile *into = run_counting("abcdefg"), *other = run_counting("xy");

	profile_merge(into, other);
	assert_counted(into, "b", 'b');
	assert_counted(into, "x", 'x');
	assert_int_equal(map_count(&into->notes), 1);
	MAP_FOR_EACH (const struct note, note, &into->notes)
		assert_true(note->warning && strstr(note->text, "y is left out"));
	profile_destroy(into);
	profile_destroy(other);
}

static void headings_are_short_and_unlike(UNUSED_STATE)
{
	static const char *const cases[EXTRA_EVENT_LIMIT][2] = {
		{"perf::PERF_COUNT_SW_PAGE_FAULTS", "PAGE_FAULTS"},
		{"branch-misses", "branch-misses"},
		{"MEM_LOAD_RETIRED:L3_MISS", "L3_MISS"},
		{"BR_INST_RETIRED:ALL_BRANCHES", "EV4"},
		{"BR_MISP_RETIRED:ALL_BRANCHES", "EV5"},
		{"A_VERY_LONG_EVENT_NAME:u", "EV6"},
		{"cycles:u", "cycles:u"},
		{"spr::", "EV8"},
	};
	struct run run = {0};

	for (int slot = 0; slot < EXTRA_EVENT_LIMIT; slot++)
		run.events[slot] = (char *)cases[slot][0];
	for (int slot = 0; slot < EXTRA_EVENT_LIMIT; slot++)
		assert_string_equal(event_heading(&run, slot).text, cases[slot][1]);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merging_matches_events_by_name),
		cmocka_unit_test(a_ninth_event_is_left_out_with_a_warning),
		cmocka_unit_test(headings_are_short_and_unlike),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
