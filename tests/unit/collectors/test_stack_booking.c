#include "tests/unit/unit.h"

#include "collectors/stacks/booking.h"
#include "collectors/stacks/unwind_budget.h"
#include "model/metrics/metric.h"
#include "tests/unit/model/call_stacks.h"

static const struct symbol outer = {"main", "app"}, left = {"left", "app"}, hot = {"hot", "app"},
			   rare = {"rare", "app"};

static void sample(struct sampled_stacks *sampled, int count, const struct symbol *leaf, const struct symbol *caller)
{
	const struct unwound unwound = {{leaf, caller, &outer}, .depth = caller == &outer ? 2 : 3, .complete = true};

	sampled_stacks_count(sampled, count * 0.01);
	while (count--)
		sampled_stacks_add(sampled, &unwound, 1);
}

static void add_own_time(struct profile *profile, const char *name, double seconds)
{
	tally_add(&profile_function(profile, name, "app")->tally, Q_CPU_TIME, amount_from_os(seconds));
}

static struct value inclusive_time(struct profile *profile, const char *name)
{
	return metric_value(METRIC_INCLUSIVE_TIME, profile, &profile_function(profile, name, "app")->tally);
}

static void stacks_are_scaled_to_the_timer_s_figures(UNUSED_STATE)
{
	struct profile *interval = profile_create();
	struct sampled_stacks sampled = {0};

	add_own_time(interval, "hot", 0.96);
	add_own_time(interval, "rare", 0.01);
	add_own_time(interval, "missed", 0.03);
	sample(&sampled, 20, &hot, &left);
	sample(&sampled, 60, &hot, &outer);
	sample(&sampled, 2, &rare, &left);
	sampled_stacks_book(&sampled, interval);
	assert_folded(interval, "main;hot 720000\nmain;left;hot 240000\nmain;left;rare 40000\n");
	assert_near(inclusive_time(interval, "main").number, 1, 1e-9);
	assert_near(inclusive_time(interval, "main").error, 0, 1e-6);
	assert_near(inclusive_time(interval, "missed").number, 0.03, 1e-9);
	assert_near(inclusive_time(interval, "left").number, 0.28, 1e-9);
	assert_near(inclusive_time(interval, "left").error, 1.96 * sqrt((20 * 0.012 * 0.012 + 2 * 0.02 * 0.02) * 0.72),
		    1e-9);
	sampled_stacks_deinit(&sampled);
	profile_destroy(interval);
}

static void time_that_stacks_did_not_cover_gets_no_callers(UNUSED_STATE)
{
	struct profile *interval = profile_create();
	struct sampled_stacks sampled = {0};

	add_own_time(interval, "hot", 2);
	add_own_time(interval, "elsewhere", 1);
	sample(&sampled, 50, &hot, &outer);
	sampled_stacks_book(&sampled, interval);
	assert_folded(interval, "[no stack];hot 1500000\n[no stack];elsewhere 1000000\nmain;hot 500000\n");
	assert_near(inclusive_time(interval, "main").number, 0.5, 1e-9);
	assert_true(inclusive_time(interval, "main").error >= 2.5);
	sampled_stacks_deinit(&sampled);
	profile_destroy(interval);
}

static void the_last_stacks_stand_in_for_those_passed_over(UNUSED_STATE)
{
	struct profile *first = profile_create(), *thinned = profile_create(), *unsampled = profile_create();
	struct sampled_stacks sampled = {0};

	add_own_time(first, "hot", 0.04);
	add_own_time(first, "rare", 0.01);
	sample(&sampled, 1, &hot, &left);
	sample(&sampled, 3, &hot, &outer);
	sample(&sampled, 1, &rare, &left);
	sampled_stacks_book(&sampled, first);

	add_own_time(thinned, "hot", 0.2);
	sampled_stacks_count(&sampled, 0.2);
	sampled_stacks_book(&sampled, thinned);
	assert_folded(thinned, "main;hot 150000\nmain;left;hot 50000\n");
	assert_near(stacks_samples(&thinned->stacks), 0, 0);
	/* One stack now stands for 0.06 s, of which the first interval has the error of 0.01 s. */
	assert_near(inclusive_time(thinned, "left").error, 1.96 * sqrt((0.06 * 0.06 - 0.01 * 0.01) * 0.75), 1e-9);

	add_own_time(unsampled, "hot", 0.2);
	sampled_stacks_book(&sampled, unsampled);
	assert_folded(unsampled, "[no stack];hot 200000\n");
	sampled_stacks_deinit(&sampled);
	profile_destroy(first);
	profile_destroy(thinned);
	profile_destroy(unsampled);
}

static void thinning_keeps_to_the_budget_and_to_the_count(UNUSED_STATE)
{
	struct unwind_budget budget = UNWIND_BUDGET_START;
	const int seconds = 60, rate = 10000, cost = 50;
	double work = 0, stood_for = 0;

	for (int i = 0; i < seconds * rate; i++) {
		double weight = unwind_budget_admit(&budget, 100 + (double)i / rate);

		stood_for += weight;
		work += weight ? cost : 0;
		unwind_budget_spend(&budget, weight ? cost : 0);
	}
	assert_near(work / seconds, UNWIND_BUDGET, 0.1 * UNWIND_BUDGET);
	assert_near(stood_for / seconds, rate, 0.05 * rate);
	unwind_budget_admit(&budget, 1000);
	assert_near(unwind_budget_admit(&budget, 1002), 1, 0);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(stacks_are_scaled_to_the_timer_s_figures),
		cmocka_unit_test(time_that_stacks_did_not_cover_gets_no_callers),
		cmocka_unit_test(the_last_stacks_stand_in_for_those_passed_over),
		cmocka_unit_test(thinning_keeps_to_the_budget_and_to_the_count),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
