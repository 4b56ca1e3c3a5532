/* Counters give way where they would slow the target. */
#include "tests/unit/counters/scripted_pmu.h"

#include <string.h>

/* A switch costs 10 us, so 2,000 in a second are 2%. */
static void begin_in_a_virtual_machine(double switches)
{
	begin(INTEL(85), intel);
	script.switch_cost = 10e-6;
	script.switches = switches;
}

static void assert_cost_note(const char *part)
{
	const struct note *note = profile_find_note(script.whole, "cost of counters");

	assert_non_null(note);
	if (!strstr(note->text, part))
		fail_msg("the note is: %s", note->text);
}

static void counters_give_way_while_the_target_switches_often(UNUSED_STATE)
{
	begin_in_a_virtual_machine(1900);
	script.from_replay = REPLAY_QUANTITIES;
	pass_second(MODE_OP);
	assert_cost_note("cost 10.0 us a context switch here. They stay on");
	script.switches = 40000;
	run_target(0.25);
	counters_watch_overhead(script.under_test, &script.tasks);
	assert_int_equal(largest_open_group(), 0);
	pass_second(MODE_OP);
	assert_total(METRIC_INSTRUCTIONS, 2 * G + 123, SOURCE_ESTIMATED);
	assert_cost_note("40% at the target's 40000 switches a second");

	/* Only well under the limit do they come back, and the time without them is not held against them. */
	script.switches = 1900;
	for (int second = 0; second < 3; second++)
		pass_second(MODE_OP);
	script.switches = 900;
	for (int second = 0; second < 3; second++)
		pass_second(MODE_OP);
	assert_total(METRIC_INSTRUCTIONS, 2 * 2 * G + 6 * 123, SOURCE_ESTIMATED);
	end();
}

static void with_no_replay_costly_counters_leave_a_reason(UNUSED_STATE)
{
	begin_in_a_virtual_machine(2100);
	pass_second(MODE_OP);
	assert_total(METRIC_INSTRUCTIONS, 2 * G, SOURCE_COUNTED);
	pass_second(MODE_PIPELINE);
	assert_int_equal(largest_open_group(), 0);
	assert_reason(METRIC_DTLB_MISS, "--source counters");
	assert_true(profile_find_note(script.whole, "cost of counters")->warning);
	end();
}

static void counters_that_the_user_chose_stay_whatever_they_cost(UNUSED_STATE)
{
	begin_in_a_virtual_machine(40000);
	script.settings.source = COUNTS_COUNTERS;
	pass_second(MODE_OP);
	counters_watch_overhead(script.under_test, &script.tasks);
	pass_second(MODE_OP);
	assert_total(METRIC_INSTRUCTIONS, 2 * 2 * G, SOURCE_COUNTED);
	end();
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scratch_test(counters_give_way_while_the_target_switches_often),
		scratch_test(with_no_replay_costly_counters_leave_a_reason),
		scratch_test(counters_that_the_user_chose_stay_whatever_they_cost),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
