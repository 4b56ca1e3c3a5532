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
		cmocka_unit_test(a_shortfall_counts_only_if_it_lasts),
		cmocka_unit_test(one_daemon_does_not_get_the_steal_of_a_long_run),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
