#include "tests/unit/unit.h"

#include "collectors/python/due_sample.h"

#define PERIOD 0.01

static void each_sample_that_stays_away_is_a_period_in_the_kernel(UNUSED_STATE)
{
	struct due_sample sample = due_sample_after(5, PERIOD);
	double cpu_time = 5, found = 0;

	for (int check = 0; check < 100; check++)
		found += due_sample_check(&sample, cpu_time += sample.wait);
	assert_near(found, 100 * PERIOD, 1e-9);
	assert_near(cpu_time, 5 + 100 * PERIOD, PERIOD / 10);
}

static void a_thread_that_has_slept_is_checked_again_when_it_is_due(UNUSED_STATE)
{
	struct due_sample sample = due_sample_after(5, PERIOD);

	assert_near(due_sample_check(&sample, 5.004), 0, 0);
	assert_near(sample.wait, 0.006, 0.0002);
	assert_near(due_sample_check(&sample, 5.004 + sample.wait), PERIOD, 0);
}

static void a_late_check_counts_only_after_a_long_stay(UNUSED_STATE)
{
	struct due_sample brief = due_sample_after(5, PERIOD), lasting = brief;

	assert_near(due_sample_check(&brief, 5 + 1.5 * PERIOD), 0, 0);
	assert_near(due_sample_check(&lasting, 5 + 3.5 * PERIOD), 3 * PERIOD, 1e-9);
}

static void a_blocked_thread_is_soon_left_alone(UNUSED_STATE)
{
	struct due_sample sample = due_sample_after(5, PERIOD);

	for (int check = 0; check < 10 && isfinite(sample.wait); check++)
		assert_near(due_sample_check(&sample, 5), 0, 0);
	assert_true(isinf(sample.wait));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_sample_that_stays_away_is_a_period_in_the_kernel),
		cmocka_unit_test(a_thread_that_has_slept_is_checked_again_when_it_is_due),
		cmocka_unit_test(a_late_check_counts_only_after_a_long_stay),
		cmocka_unit_test(a_blocked_thread_is_soon_left_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
