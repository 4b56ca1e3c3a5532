#include "tests/unit/unit.h"

#include "collectors/sampler/unwaited.h"

static struct clock_comparison clocks(double by_events, double by_kernel, double diverted)
{
	return (struct clock_comparison){by_events, by_kernel, .machine = {by_events, diverted}, .complete = true};
}

static void steal_is_not_taken_for_a_process(UNUSED_STATE)
{
	struct unwaited unwaited = {.room = 100};

	unwaited_compare(&unwaited, clocks(11, 10, 1), true);
	assert_near(unwaited.now.recovered + unwaited.now.doubt, 0, 1e-9);
}

static void nor_is_what_living_parents_round_off(UNUSED_STATE)
{
	struct unwaited unwaited = {.room = 100};
	struct clock_comparison of_32_parents = clocks(1.16, 1, 0);

	of_32_parents.rounding = 32 * 0.02;
	unwaited_compare(&unwaited, of_32_parents, false);
	unwaited_compare(&unwaited, of_32_parents, false);
	unwaited_compare(&unwaited, clocks(1.2, 1.2, 0), true);
	assert_near(unwaited.now.recovered + unwaited.now.doubt, 0, 1e-9);
}

static void the_steal_of_other_work_adds_no_doubt(UNUSED_STATE)
{
	struct unwaited unwaited = {.room = 100, .found = true};
	struct clock_comparison on_a_large_host = clocks(1, 1, 5);

	on_a_large_host.machine.busy = 100;
	unwaited_compare(&unwaited, on_a_large_host, true);
	assert_near(unwaited.now.doubt, 2 * 5.0 / 100, 1e-9);
}

static void a_shortfall_counts_only_if_it_lasts(UNUSED_STATE)
{
	struct unwaited unwaited = {.room = 100, .exit_time = 0.1};

	unwaited_compare(&unwaited, clocks(2, 1, 0), false);
	unwaited_compare(&unwaited, clocks(3, 3, 0), false);
	unwaited_compare(&unwaited, clocks(5, 4, 0), false);
	assert_near(unwaited.now.recovered, 0, 1e-9);
	unwaited_compare(&unwaited, clocks(7, 5, 0.2), false);
	assert_near(unwaited.now.recovered, 2, 1e-9);
	assert_near(unwaited.now.doubt, 0.3, 1e-9);
}

static void one_daemon_does_not_get_the_steal_of_a_long_run(UNUSED_STATE)
{
	struct unwaited unwaited = {.room = 0.2, .found = true};

	unwaited_compare(&unwaited, clocks(1010, 1000, 10), true);
	assert_near(unwaited.now.recovered, 0.2, 1e-9);
	assert_near(unwaited.now.doubt, 0.2, 1e-9);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(steal_is_not_taken_for_a_process),
		cmocka_unit_test(nor_is_what_living_parents_round_off),
		cmocka_unit_test(the_steal_of_other_work_adds_no_doubt),
		cmocka_unit_test(a_shortfall_counts_only_if_it_lasts),
		cmocka_unit_test(one_daemon_does_not_get_the_steal_of_a_long_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
