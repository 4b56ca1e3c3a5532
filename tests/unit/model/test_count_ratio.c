#include "model/metrics/series.h"
#include "tests/unit/model/profiles.h"
#include "tests/unit/unit.h"

#include <string.h>

#define ROUNDING 1e-6 /* the root of a variance that has cancelled */

/* For each instruction of a loop. */
static const double mix[QUANTITY_COUNT] = {
	[Q_INSTRUCTIONS] = 1,
	[Q_VECTOR_INSTRUCTIONS] = 0.5,
	[Q_VECTOR_ELEMENTS] = 2,
	[Q_FMA_ELEMENTS] = 1,
	[Q_VECTOR_LOAD_ELEMENTS] = 0.8,
	[Q_VECTOR_LOAD_MEMORY_ELEMENTS] = 0.2,
	[Q_FLOPS] = 2,
	[Q_LOAD_BYTES] = 6,
	[Q_STORE_BYTES] = 2,
	[Q_L1D_ACCESS] = 0.4,
	[Q_VECTOR_LOAD_MEMORY_BYTES] = 1,
	[Q_L1D_MISS] = 0.1,
	[Q_DTLB_MISS] = 0.004,
	[Q_L1D_WRITEBACK] = 0.02,
	[Q_L1I_MISS] = 0.01,
	[Q_ITLB_MISS] = 0.001,
};

static const struct {
	enum metric_id metric;
	double number;
} ratios_of_the_mix[] = {
	{METRIC_AVG_VECTOR_LENGTH, 4}, {METRIC_VECTOR_OP_RATIO, 100 * 3 / 3.5},
	{METRIC_REQUIRED_BF, 4},       {METRIC_VECTOR_LOAD_LLC_HIT_RATIO, 75},
	{METRIC_REQUIRED_LOAD_BF, 3},  {METRIC_REQUIRED_STORE_BF, 1},
	{METRIC_DCACHE_MISS_RATE, 25}, {METRIC_ACTUAL_VECTOR_LOAD_BF, 0.5},
	{METRIC_DTLB_MISS_RATE, 1},    {METRIC_WRITEBACK_RATIO, 5},
	{METRIC_ICACHE_MISS_RATE, 1},  {METRIC_ITLB_MISS_RATE, 0.1},
};

static struct profile *one_second(void)
{
	struct profile *profile = profile_create();

	tally_add(&profile->total, Q_USER_TIME, amount_from_os(1));
	return profile;
}

static void estimate(struct profile *profile, enum quantity quantity, struct amount amount)
{
	amount.covered = amount.covered ?: 1;
	amount.source = SOURCE_ESTIMATED;
	tally_add(&profile->total, quantity, amount);
}

/* Every count is its part of the mix times one uncertain number of instructions. */
static struct profile *steady_loop(struct amount instructions)
{
	struct profile *profile = one_second();

	estimate(profile, Q_CYCLES, (struct amount){.sum = 2000});
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++) {
		enum quantity partner = quantity_partner(quantity);
		double each = mix[quantity], of_partner = partner == QUANTITY_COUNT ? 0 : mix[partner];

		if (each)
			estimate(profile, quantity,
				 (struct amount){.sum = each * instructions.sum,
						 .covered = instructions.covered,
						 .variance = each * each * instructions.variance,
						 .covariance = each * of_partner * instructions.variance,
						 .bias_bound = each * instructions.bias_bound});
	}
	return profile;
}

static void assert_mix_has_no_error(const struct profile *profile)
{
	for (size_t i = 0; i < COUNT_OF(ratios_of_the_mix); i++) {
		struct value value = total_of(profile, ratios_of_the_mix[i].metric);

		if (!value_known(value) || !(fabs(value.number - ratios_of_the_mix[i].number) <= 1e-9) ||
		    !(value.error <= ROUNDING * value.number))
			fail_msg("%s is %g, with an error of %g (%s)", metric_info(ratios_of_the_mix[i].metric)->key,
				 value.number, value.error, value.reason ?: "known");
	}
}

static void a_constant_mix_has_none_of_the_error_of_its_speed(UNUSED_STATE)
{
	struct profile *profile =
		steady_loop((struct amount){.sum = 1000, .covered = 0.5, .variance = 100 * 100, .bias_bound = 300});

	assert_mix_has_no_error(profile);
	/* Chance, bias, and half of the half that was not covered. */
	assert_near(total_of(profile, METRIC_CPI).error, sqrt(0.196 * 0.196 + 0.3 * 0.3 + 0.25 * 0.25), 1e-12);
	profile_destroy(profile);
}

static void a_ratio_has_the_variance_that_the_covariance_leaves(UNUSED_STATE)
{
	struct profile *profile = one_second();

	estimate(profile, Q_VECTOR_INSTRUCTIONS, (struct amount){.sum = 100, .variance = 25});
	estimate(profile, Q_VECTOR_ELEMENTS, (struct amount){.sum = 400, .variance = 500, .covariance = 90});
	assert_near(total_of(profile, METRIC_AVG_VECTOR_LENGTH).error, 1.96 * sqrt(500 - 2 * 4 * 90 + 16 * 25) / 100,
		    1e-12);
	profile_destroy(profile);
}

static void only_the_difference_of_two_biases_remains(UNUSED_STATE)
{
	struct profile *profile = one_second();

	estimate(profile, Q_L1D_ACCESS, (struct amount){.sum = 1000, .bias_bound = 200});
	estimate(profile, Q_L1D_MISS, (struct amount){.sum = 100, .bias_bound = 50});
	assert_near(total_of(profile, METRIC_DCACHE_MISS_RATE).error, 10 * (0.5 - 0.2), 1e-12);
	profile_destroy(profile);
}

static void the_cpi_keeps_both_biases_and_loses_the_shared_chance(UNUSED_STATE)
{
	struct profile *profile = one_second();

	estimate(profile, Q_CYCLES, (struct amount){.sum = 200, .variance = 400, .bias_bound = 6});
	estimate(profile, Q_INSTRUCTIONS,
		 (struct amount){.sum = 100, .variance = 100, .covariance = 200, .bias_bound = 4});
	assert_near(total_of(profile, METRIC_CPI).error, 2 * 0.05, 1e-9); /* 3% and 4% make 5% */
	profile_destroy(profile);
}

static void a_count_from_another_source_shares_nothing(UNUSED_STATE)
{
	struct profile *profile = one_second();

	estimate(profile, Q_LOAD_BYTES,
		 (struct amount){.sum = 200, .variance = 64, .covariance = 24, .bias_bound = 20});
	profile_remove(profile, QUANTITY_BIT(Q_FLOPS));
	tally_add(&profile->total, Q_FLOPS,
		  (struct amount){.sum = 100, .covered = 1, .variance = 9, .source = SOURCE_SAMPLED});
	assert_near(total_of(profile, METRIC_REQUIRED_LOAD_BF).error, 2 * hypot(1.96 * 0.05, 0.1), 1e-12);
	estimate(profile, Q_LOAD_BYTES, (struct amount){.bias_bound = 180});
	assert_false(value_known(total_of(profile, METRIC_REQUIRED_LOAD_BF)));
	profile_destroy(profile);
}

/* 100 instructions for certain, of which v = 40 +- 5 have four elements each: the share is 4v / (100 + 3v). */
static void the_vector_share_follows_the_chain_of_partners(UNUSED_STATE)
{
	struct profile *profile = one_second();

	estimate(profile, Q_INSTRUCTIONS, (struct amount){.sum = 100});
	estimate(profile, Q_VECTOR_INSTRUCTIONS, (struct amount){.sum = 40, .variance = 25});
	estimate(profile, Q_VECTOR_ELEMENTS, (struct amount){.sum = 160, .variance = 16 * 25, .covariance = 4 * 25});
	estimate(profile, Q_FMA_ELEMENTS, (struct amount){0});
	assert_near(total_of(profile, METRIC_VECTOR_OP_RATIO).error, 100 * 1.96 * 5 * 400 / (220.0 * 220), 1e-9);
	profile_destroy(profile);
}

static void a_ratio_over_what_may_be_zero_is_withheld(UNUSED_STATE)
{
	struct profile *profile = one_second();

	estimate(profile, Q_FLOPS, (struct amount){.sum = 10, .variance = 100});
	estimate(profile, Q_LOAD_BYTES, (struct amount){.sum = 200});
	assert_false(value_known(total_of(profile, METRIC_REQUIRED_LOAD_BF)));
	profile_destroy(profile);
}

static void untimed_code_has_a_mix_but_no_counts_or_rates(UNUSED_STATE)
{
	static const enum metric_id withheld[] = {METRIC_INSTRUCTIONS, METRIC_FLOP_COUNT, METRIC_CPI,
						  METRIC_MFLOPS,       METRIC_MOPS,	  METRIC_L1D_MISS,
						  METRIC_GB_PER_SECOND};
	struct profile *profile = steady_loop((struct amount){.sum = 1000, .variance = 1e6, .bias_bound = 1000});

	assert_mix_has_no_error(profile);
	for (size_t i = 0; i < COUNT_OF(withheld); i++)
		assert_non_null(strstr(total_of(profile, withheld[i]).reason ?: "", "speed was not measured"));
	estimate(profile, Q_CYCLES, (struct amount){.bias_bound = 2000});
	assert_true(value_known(total_of(profile, METRIC_CYCLES)));
	for (enum quantity time = Q_L1I_MISS_TIME; time <= Q_BRANCH_MISS_TIME; time++) {
		estimate(profile, time, (struct amount){.sum = 0.001, .bias_bound = 0.01});
		assert_true(value_known(profile_value(profile, &profile->total, time)));
	}
	profile_destroy(profile);
}

static void a_total_that_is_mostly_guessed_has_no_cpi(UNUSED_STATE)
{
	struct profile *profile = steady_loop((struct amount){.sum = 1000, .bias_bound = 900});

	tally_add(&profile->total, Q_REPLAYED_TIME, (struct amount){.sum = 0.05, .source = SOURCE_SAMPLED});
	assert_false(value_known(total_of(profile, METRIC_CPI)));
	assert_mix_has_no_error(profile);
	tally_add(&profile->total, Q_REPLAYED_TIME, (struct amount){.sum = 0.5, .source = SOURCE_SAMPLED});
	assert_near(total_of(profile, METRIC_CPI).number, 2, 1e-12);
	profile_destroy(profile);
}

/* 1,000 instructions a second, of which the last hundredth may have 32 elements each. */
static void vector_code_that_no_trace_met_widens_the_vector_share(UNUSED_STATE)
{
	struct profile *profile = one_second();
	struct tally *unmet = &profile_function(profile, "memcmp", "libc.so.6")->tally;

	estimate(profile, Q_INSTRUCTIONS, (struct amount){.sum = 1000});
	estimate(profile, Q_VECTOR_INSTRUCTIONS, (struct amount){.sum = 1});
	estimate(profile, Q_VECTOR_ELEMENTS, (struct amount){.sum = 1});
	estimate(profile, Q_FMA_ELEMENTS, (struct amount){0});
	tally_add(&profile->total, Q_VECTOR_TIME, (struct amount){.sum = 0.01, .covered = 1});
	tally_add(unmet, Q_VECTOR_TIME, (struct amount){.sum = 0.01});
	tally_add(unmet, Q_VECTOR_BIT_TIME, (struct amount){.sum = 0.01 * 256});
	assert_near(total_of(profile, METRIC_VECTOR_OP_RATIO).error, 32, 0.1);
	assert_false(value_known(total_of(profile, METRIC_AVG_VECTOR_LENGTH)));
	profile_destroy(profile);
}

static void the_mean_of_runs_at_different_speeds_keeps_their_mix(UNUSED_STATE)
{
	for (int untimed = 0; untimed < 2; untimed++) {
		struct series *series = series_create();

		for (int run = 0; run < 3; run++) {
			double sum = 1000 + 100 * run;

			series_add(series, steady_loop((struct amount){
						   .sum = sum, .variance = 900, .bias_bound = untimed ? 2 * sum : 50}));
		}
		struct profile *mean = series_finish(series);
		assert_mix_has_no_error(mean);
		assert_int_equal(value_known(total_of(mean, METRIC_INSTRUCTIONS)), !untimed);
		profile_destroy(mean);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(a_constant_mix_has_none_of_the_error_of_its_speed),
		cmocka_unit_test(a_ratio_has_the_variance_that_the_covariance_leaves),
		cmocka_unit_test(only_the_difference_of_two_biases_remains),
		cmocka_unit_test(the_cpi_keeps_both_biases_and_loses_the_shared_chance),
		cmocka_unit_test(a_count_from_another_source_shares_nothing),
		cmocka_unit_test(the_vector_share_follows_the_chain_of_partners),
		cmocka_unit_test(a_ratio_over_what_may_be_zero_is_withheld),
		cmocka_unit_test(untimed_code_has_a_mix_but_no_counts_or_rates),
		cmocka_unit_test(a_total_that_is_mostly_guessed_has_no_cpi),
		cmocka_unit_test(vector_code_that_no_trace_met_widens_the_vector_share),
		cmocka_unit_test(the_mean_of_runs_at_different_speeds_keeps_their_mix),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
