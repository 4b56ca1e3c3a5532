#include "tests/unit/unit.h"

#include "collectors/python/counts.h"
#include "collectors/python/stand_ins.h"
#include "model/metrics/metric.h"
#include "model/metrics/series.h"
#include "model/python.h"

enum { FAST = 1, SLOW = 2 };

static const struct symbol routine = {"add", "arrays.so"};

/* The routine waits for memory 80% of the time for the slow caller, and never for the fast one. */
static struct context_rates estimate(void *measured, const struct symbol *symbol, uint64_t context, double share)
{
	bool is_own = context & *(const unsigned *)measured;
	bool slow = (is_own ? context : *(const unsigned *)measured) == SLOW;
	struct context_rates rates = {.is_own = is_own, .is_timed = true, .calls_are_long = true};

	(void)symbol, (void)share;
	tally_add(&rates.tally, Q_L1D_MISS_TIME,
		  (struct amount){slow ? 0.8 : 0, 1, .bias_bound = 0.05, .source = SOURCE_ESTIMATED});
	tally_add(&rates.tally, Q_FLOPS, (struct amount){slow ? 1e8 : 4e9, 1, .source = SOURCE_ESTIMATED});
	return rates;
}

/* Each caller has a second of it, under `main`, which also calls itself through them. */
static struct profile *book(unsigned measured)
{
	struct python_symbols symbols = {0};
	const struct python_file *file = python_file(&symbols, "/job.py", (struct python_origin){0});
	const struct symbol *outer = python_function_symbol(&symbols, file, "main");
	struct sampled_stacks sampled = {0};
	struct python_counts counts = {0};
	struct profile *interval = profile_create();

	for (int i = 0; i < 200; i++) {
		const struct symbol *caller = python_function_symbol(&symbols, file, i % 2 ? "slow" : "fast");

		sampled_stacks_count(&sampled, 0.01);
		sampled_stacks_add(&sampled,
				   &(struct unwound){{&routine, outer, caller, outer},
						     .depth = 4,
						     .complete = true,
						     .context = i % 2 ? SLOW : FAST},
				   1);
	}
	for (enum quantity quantity = Q_CPU_TIME; quantity <= Q_USER_TIME; quantity++) {
		tally_add(&profile_function(interval, routine.name, routine.module)->tally, quantity,
			  amount_from_os(2));
		tally_add(&interval->total, quantity, amount_from_os(2));
	}
	sampled_stacks_book(&sampled, interval);
	python_counts_book(
		&counts, &symbols, &sampled,
		(struct rate_source){estimate, &measured, QUANTITY_BIT(Q_L1D_MISS_TIME) | QUANTITY_BIT(Q_FLOPS)},
		INFINITY, interval);
	python_counts_deinit(&counts);
	sampled_stacks_deinit(&sampled);
	python_symbols_deinit(&symbols);
	return interval;
}

static struct value figure(const struct profile *profile, const char *name, enum quantity quantity)
{
	return profile_value(profile, function_figures(profile_find_function(profile, name, "job.py")), quantity);
}

static void each_caller_has_its_own_rates_and_nothing_counts_twice(UNUSED_STATE)
{
	struct profile *profile = book(FAST | SLOW);

	assert_near(figure(profile, "fast", Q_L1D_MISS_TIME).number, 0, 1e-9);
	assert_near(figure(profile, "fast", Q_L1D_MISS_TIME).error, 0.05, 1e-9);
	assert_near(figure(profile, "slow", Q_L1D_MISS_TIME).number, 0.8, 1e-9);
	assert_near(figure(profile, "main", Q_FLOPS).number, 4.1e9, 1);
	assert_near(figure(profile, "main", Q_CPU_TIME).number, 2, 1e-9);
	assert_near(tally_sum(&profile_find_function(profile, "main", "job.py")->tally, Q_CPU_TIME), 0, 0);
	assert_null(tally_find(&profile->total, Q_FLOPS));
	profile_destroy(profile);
}

static void a_caller_that_was_not_measured_has_errors_that_hold_the_truth(UNUSED_STATE)
{
	for (unsigned measured = FAST; measured <= SLOW; measured++) {
		struct profile *profile = book(measured);
		const char *other = measured == FAST ? "slow" : "fast";
		struct value miss = figure(profile, other, Q_L1D_MISS_TIME);

		assert_true(!value_known(miss) || fabs(miss.number - (measured == FAST ? 0.8 : 0)) <= miss.error);
		assert_false(value_known(figure(profile, other, Q_FLOPS)));
		struct value of_both = figure(profile, "main", Q_L1D_MISS_TIME);
		assert_near(of_both.number, 0.8, of_both.error);
		profile_destroy(profile);
	}
}

static void repeats_give_the_mean(UNUSED_STATE)
{
	struct series *series = series_create();

	for (int run = 0; run < 3; run++)
		series_add(series, book(FAST | SLOW));
	struct profile *mean = series_finish(series);
	assert_near(figure(mean, "main", Q_CPU_TIME).number, 2, 1e-9);
	assert_near(figure(mean, "slow", Q_L1D_MISS_TIME).number, 0.8, 1e-9);
	profile_destroy(mean);
}

static void a_missed_sample_counts_for_the_neighbour_that_is_as_deep(UNUSED_STATE)
{
	const struct reading good = {PYTHON_OWN_FRAMES, true}, missed = {PYTHON_UNSOUND},
			     late = {PYTHON_OWN_FRAMES, .call = 7};
	const struct reading readings[] = {good, missed, missed, late, good, late, late};
	const uint64_t places[] = {1000, 1100, 1200, 8000, 9000, 5000, 5000};
	struct stand_ins stand_ins = {0};
	struct sampled_stacks sampled = {0};

	for (size_t i = 0; i < COUNT_OF(places); i++) {
		struct unwound unwound = {{&routine}, .frame_tops = {places[i]}, .depth = 1};

		stand_ins_decide(&stand_ins, readings[i], &unwound);
		sampled_stacks_add(&sampled, &unwound, 1);
	}
	assert_int_equal(sampled.stacks.count, 3);
	for (size_t i = 0; i < 3; i++)
		assert_near(sampled.stacks.items[i].weight, 3.0 - i, 0);
	sampled_stacks_deinit(&sampled);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(each_caller_has_its_own_rates_and_nothing_counts_twice),
		cmocka_unit_test(a_caller_that_was_not_measured_has_errors_that_hold_the_truth),
		cmocka_unit_test(repeats_give_the_mean),
		cmocka_unit_test(a_missed_sample_counts_for_the_neighbour_that_is_as_deep),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
