#include "model/advice/verdict.h"
#include "tests/unit/model/profiles.h"
#include "tests/unit/unit.h"

#include <string.h>

static struct profile *profile_with_user_time(double seconds)
{
	struct profile *profile = profile_create();

	tally_add(&profile->total, Q_USER_TIME, amount_from_os(seconds));
	return profile;
}

static void formulas_reproduce_the_published_samples(UNUSED_STATE)
{
	for (size_t i = 0; i < COUNT_OF(published_samples); i++) {
		const struct published_sample *sample = &published_samples[i];
		struct profile *profile = published_profile(sample);

		assert_near(total_of(profile, METRIC_AVG_VECTOR_LENGTH).number, sample->vector_length, 1e-6);
		assert_near(total_of(profile, METRIC_VECTOR_OP_RATIO).number, sample->vector_op_ratio, 1e-6);
		assert_near(total_of(profile, METRIC_AVG_CORES_USED).number, sample->cores_used, 1e-6);
		assert_near(total_of(profile, METRIC_MOPS_REAL).number / sample->mops_real, 1, 2e-5);
		assert_near(total_of(profile, METRIC_MFLOPS_REAL).number / sample->mflops_real, 1, 2e-5);
		/* The published rates imply a user time up to 1.6% from the published one; their ratio is exact. */
		double mops = total_of(profile, METRIC_MOPS).number, mflops = total_of(profile, METRIC_MFLOPS).number;
		assert_near(mops / sample->mops, 1, 0.02);
		assert_near(mflops / sample->mflops, 1, 0.02);
		assert_near(mops / mflops, sample->mops / sample->mflops, 1e-7);
		profile_destroy(profile);
	}
}

static void the_pipeline_example_survives_a_32_bit_overflow(UNUSED_STATE)
{
	struct profile *profile = profile_with_user_time(1);

	add_counted(&profile->total, Q_CYCLES, 0x1p32 + 0x20);
	add_counted(&profile->total, Q_INSTRUCTIONS, 0x6AAAAAAA);
	add_counted(&profile->total, Q_L1I_MISS, 0x05555555);
	assert_near(total_of(profile, METRIC_CPI).number, 2.4, 1e-7);
	assert_near(total_of(profile, METRIC_ICACHE_MISS_RATE).number, 5, 1e-7);
	profile_destroy(profile);
}

static void each_formula_matches_arithmetic(UNUSED_STATE)
{
	static const struct {
		enum quantity quantity;
		double sum;
	} given[] = {
		{Q_REAL_TIME, 4},
		{Q_CPU_TIME, 2.5},
		{Q_THREAD_TIME, 8},
		{Q_THROTTLED_TIME, 2},
		{Q_THERMAL_THROTTLE_TIME, 1},
		{Q_WAIT_TIME, 0.4},
		{Q_STEAL_TIME, 0.08},
		{Q_SPIN_TIME, 0.3},
		{Q_QUOTA_PERIODS, 40},
		{Q_THROTTLED_PERIODS, 10},
		{Q_PEAK_MEMORY, 3 << 20},
		{Q_LOCKED_MEMORY, 1 << 19},
		{Q_CYCLES, 6e9},
		{Q_INSTRUCTIONS, 4e9},
		{Q_FLOPS, 1e9},
		{Q_LOAD_BYTES, 8e9},
		{Q_STORE_BYTES, 2e9},
		{Q_VECTOR_LOAD_ELEMENTS, 5e8},
		{Q_VECTOR_LOAD_MEMORY_ELEMENTS, 1e8},
		{Q_VECTOR_LOAD_MEMORY_BYTES, 8e8},
		{Q_L1I_MISS_TIME, 0.1},
		{Q_L1D_MISS_TIME, 0.6},
		{Q_BRANCH_MISS_TIME, 0.5},
		{Q_L1I_MISS, 4e6},
		{Q_L1I_MISS_STALL, 48e6},
		{Q_L1D_ACCESS, 1e9},
		{Q_L1D_MISS, 7e7},
		{Q_L1D_WRITEBACK, 2e7},
		{Q_ITLB_MISS, 2e6},
		{Q_DTLB_MISS, 3e6},
		{Q_ITLB_ACCESS, 5e8},
		{Q_DTLB_ACCESS, 1.2e9},
		{Q_REPLAYED_TIME, 1.5},
	};
	static const double expected[METRIC_COUNT] = {
		[METRIC_CACHE_MISS_TIME] = 0.7,
		[METRIC_VECTOR_LOAD_LLC_HIT_RATIO] = 80,
		[METRIC_BRANCH_MISS_TIME] = 0.5,
		[METRIC_BRANCH_MISS_IMPACT] = 25,
		[METRIC_REQUIRED_BF] = 10,
		[METRIC_REQUIRED_STORE_BF] = 2,
		[METRIC_REQUIRED_LOAD_BF] = 8,
		[METRIC_ACTUAL_VECTOR_LOAD_BF] = 0.8,
		[METRIC_PEAK_MEMORY] = 3,
		[METRIC_LOCKED_MEMORY] = 0.5,
		[METRIC_CPI] = 1.5,
		[METRIC_CLOCK_GHZ] = 3,
		[METRIC_THROTTLED_PERIOD_RATIO] = 25,
		[METRIC_GB_PER_SECOND] = 4,
		[METRIC_DCACHE_MISS_RATE] = 7,
		[METRIC_FETCH_DELAY] = 12,
		[METRIC_WRITEBACK_RATIO] = 2,
		[METRIC_ITLB_MISS_RATE] = 0.05,
		[METRIC_DTLB_MISS_RATE] = 0.3,
		[METRIC_ITLB_MISS_PER_ACCESS] = 0.4,
		[METRIC_DTLB_MISS_PER_ACCESS] = 0.25,
		[METRIC_CPU_PERCENT] = 62.5,
		[METRIC_MISS_PERCENT] = 35,
		[METRIC_THROTTLE_PERCENT] = 37.5,
		[METRIC_RUNNING_PERCENT] = 31.25,
		[METRIC_WAIT_PERCENT] = 5,
		[METRIC_STEAL_PERCENT] = 1,
		[METRIC_SPIN_PERCENT] = 15,
		[METRIC_REPLAYED_PERCENT] = 75,
		[METRIC_MFLOPS] = 500,
		[METRIC_MFLOPS_REAL] = 250,
	};
	struct profile *profile = profile_with_user_time(2);

	for (size_t i = 0; i < COUNT_OF(given); i++)
		add_counted(&profile->total, given[i].quantity, given[i].sum);
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		if (expected[id] && !(fabs(total_of(profile, id).number - expected[id]) <= 1e-9))
			fail_msg("%s is %g, not %g", metric_info(id)->key, total_of(profile, id).number, expected[id]);
	profile_destroy(profile);
}

static void bytes_per_flop_is_zero_without_flops_and_capped_with_few(UNUSED_STATE)
{
	struct profile *profile = profile_with_user_time(1);

	add_counted(&profile->total, Q_LOAD_BYTES, 1e6);
	add_counted(&profile->total, Q_STORE_BYTES, 40);
	assert_false(value_known(total_of(profile, METRIC_REQUIRED_BF)));
	add_counted(&profile->total, Q_FLOPS, 0);
	assert_true(value_known(total_of(profile, METRIC_REQUIRED_BF)));
	assert_near(total_of(profile, METRIC_REQUIRED_BF).number, 0, 0);
	tally_add(&profile->total, Q_FLOPS, (struct amount){.sum = 10});
	assert_near(total_of(profile, METRIC_REQUIRED_BF).number, 100, 0);
	assert_near(total_of(profile, METRIC_REQUIRED_STORE_BF).number, 4, 0);
	profile_destroy(profile);
}

static void what_was_not_measured_has_a_reason(UNUSED_STATE)
{
	struct profile *profile = profile_create();

	tally_add(&profile->total, Q_WAIT_TIME, amount_from_os(NAN));
	tally_add(&profile->total, Q_STEAL_TIME, amount_from_os(INFINITY));
	for (enum metric_id id = 0; id < METRIC_COUNT; id++)
		assert_false(value_known(total_of(profile, id)));
	profile_gap(profile, Q_FLOPS, "ptrace is forbidden");
	assert_string_equal(total_of(profile, METRIC_MFLOPS).reason, "ptrace is forbidden");
	assert_string_equal(total_of(profile, METRIC_MFLOPS_REAL).reason, "ptrace is forbidden");
	assert_string_equal(total_of(profile, METRIC_MISS_PERCENT).reason, "no user time");
	profile_destroy(profile);
}

static void unmeasured_vector_code_is_not_reported_as_none(UNUSED_STATE)
{
	struct profile *profile = profile_create();
	struct tally *total = &profile->total;

	tally_add(total, Q_USER_TIME, amount_from_os(3));
	tally_add(total, Q_VECTOR_INSTRUCTIONS, (struct amount){.covered = 2, .source = SOURCE_ESTIMATED});
	assert_true(value_known(metric_value(METRIC_VECTOR_INSTRUCTIONS, profile, total)));
	tally_add(total, Q_VECTOR_TIME, (struct amount){.sum = 0.9, .covered = 3, .source = SOURCE_SAMPLED});
	assert_false(value_known(metric_value(METRIC_VECTOR_INSTRUCTIONS, profile, total)));
	profile_destroy(profile);
}

static void unsampled_time_is_not_taken_to_lack_arithmetic(UNUSED_STATE)
{
	struct profile *profile = profile_with_user_time(3);
	struct tally *total = &profile->total;

	tally_add(total, Q_INSTRUCTIONS, (struct amount){1e9, 2.7, .source = SOURCE_ESTIMATED});
	tally_add(total, Q_FLOPS, (struct amount){100, 2.7, .source = SOURCE_ESTIMATED});
	tally_add(total, Q_VECTOR_TIME, (struct amount){.covered = 2.7, .source = SOURCE_SAMPLED});
	assert_false(value_known(total_of(profile, METRIC_FLOP_COUNT)));
	tally_add(total, Q_VECTOR_TIME, (struct amount){.covered = 0.3, .source = SOURCE_SAMPLED});
	assert_true(value_known(total_of(profile, METRIC_FLOP_COUNT)));
	profile_destroy(profile);
}

static void unmeasured_arithmetic_is_not_reported_as_none(UNUSED_STATE)
{
	struct profile *profile = profile_with_user_time(3);
	struct tally *total = &profile->total;

	tally_add(total, Q_FLOPS, (struct amount){.covered = 2, .source = SOURCE_ESTIMATED});
	assert_true(value_known(total_of(profile, METRIC_FLOP_COUNT)));
	tally_add(total, Q_SCALAR_FLOAT_TIME, (struct amount){.sum = 0.1, .covered = 3, .source = SOURCE_SAMPLED});
	assert_false(value_known(total_of(profile, METRIC_FLOP_COUNT)));
	profile_destroy(profile);
}

static void code_that_replay_missed_may_have_been_all_miss_time(UNUSED_STATE)
{
	struct profile *profile = profile_with_user_time(4);

	tally_add(&profile->total, Q_L1D_MISS_TIME, (struct amount){.covered = 3, .source = SOURCE_ESTIMATED});
	assert_near(profile_value(profile, &profile->total, Q_L1D_MISS_TIME).error, 1, 1e-12);
	profile_destroy(profile);
}

static void a_ratio_takes_the_weaker_source_and_both_errors(UNUSED_STATE)
{
	struct profile *profile = profile_with_user_time(1);

	tally_add(&profile->total, Q_CYCLES, (struct amount){200, 1, .bias_bound = 6, SOURCE_COUNTED});
	tally_add(&profile->total, Q_INSTRUCTIONS, (struct amount){100, 1, .bias_bound = 4, SOURCE_ESTIMATED});
	struct value cpi = total_of(profile, METRIC_CPI);
	assert_int_equal(cpi.source, SOURCE_ESTIMATED);
	assert_near(cpi.error, 2 * 0.05, 1e-12); /* 3% and 4% make 5% */
	profile_destroy(profile);
}

static void a_count_over_part_of_the_time_is_scaled_then_withheld(UNUSED_STATE)
{
	struct profile *profile = profile_with_user_time(1);

	add_counted(&profile->total, Q_INSTRUCTIONS, 1000);
	assert_int_equal(total_of(profile, METRIC_INSTRUCTIONS).source, SOURCE_COUNTED);
	tally_add(&profile->total, Q_USER_TIME, amount_from_os(1));
	struct value half_seen = total_of(profile, METRIC_INSTRUCTIONS);
	assert_near(half_seen.number, 2000, 1e-9);
	assert_int_equal(half_seen.source, SOURCE_ESTIMATED);
	assert_true(half_seen.error > 0);
	tally_add(&profile->total, Q_USER_TIME, amount_from_os(98));
	assert_false(value_known(total_of(profile, METRIC_INSTRUCTIONS)));
	profile_destroy(profile);
}

static void the_tables_have_no_holes_or_twins(UNUSED_STATE)
{
	for (enum metric_id id = 0; id < METRIC_COUNT; id++) {
		const struct metric *metric = metric_info(id);

		assert_true(metric->key && metric->help && (metric->shown || !metric->label));
		for (enum metric_id earlier = 0; earlier < id; earlier++)
			assert_string_not_equal(metric_info(earlier)->key, metric->key);
	}
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		for (enum quantity other = 0; other < quantity; other++)
			assert_string_not_equal(quantity_info(quantity)->key, quantity_info(other)->key);
}

/* cmocka's assertions would cut a set to 64 bits. */
static bool needs(enum mode mode, enum quantity quantity)
{
	return (mode_needs(mode) & QUANTITY_BIT(quantity)) != 0;
}

static void only_pipeline_mode_needs_the_pipeline_events(UNUSED_STATE)
{
	for (enum quantity event = Q_L1I_MISS; event <= Q_BUS_CONTENTION; event++) {
		assert_true(needs(MODE_PIPELINE, event));
		assert_false(needs(MODE_OP, event) || needs(MODE_MEM, event));
	}
	assert_true(needs(MODE_PIPELINE, Q_L2_MISS_TIME));
}

static void a_rows_shares_of_its_time_never_pass_100(UNUSED_STATE)
{
	struct profile *profile = profile_create();
	struct tally *row = &profile_function(profile, "f", "m")->tally;

	tally_add(row, Q_THREAD_TIME, amount_from_os(1));
	tally_add(row, Q_CPU_TIME, amount_from_os(0.9));
	tally_add(row, Q_WAIT_TIME, amount_from_os(0.3));
	assert_near(metric_value(METRIC_RUNNING_PERCENT, profile, row).number, 75, 1e-9);
	assert_near(metric_value(METRIC_WAIT_PERCENT, profile, row).number, 25, 1e-9);
	profile_destroy(profile);
}

static void the_verdict_names_the_largest_cause(UNUSED_STATE)
{
	static const struct {
		enum quantity quantity;
		bool held_back;
		double seconds;
		const char *words;
	} steps[] = {
		{Q_CPU_TIME, false, 1, "Mostly blocked"},
		{Q_CPU_TIME, false, 4, "is not known"},
		{Q_WAIT_TIME, false, 0.1, "Running freely"},
		{Q_SYSTEM_TIME, false, 2, "kernel for 40%"},
		{Q_STEAL_TIME, true, 1.2, "hypervisor, which took 12%"},
		{Q_WAIT_TIME, true, 1.4, "waiting for one 15%"},
		{Q_THROTTLED_TIME, true, 2, "quota of 0.4 CPUs: throttled 20%"},
	};
	struct profile *profile = profile_create();

	profile->run.quota_cpus = 0.4;
	tally_add(&profile->total, Q_REAL_TIME, amount_from_os(10));
	tally_add(&profile->total, Q_THREAD_TIME, amount_from_os(10));
	for (size_t i = 0; i < COUNT_OF(steps); i++) {
		tally_add(&profile->total, steps[i].quantity, amount_from_os(steps[i].seconds));
		struct verdict verdict = verdict_of(profile);
		if (!strstr(verdict.text, steps[i].words) || verdict.held_back != steps[i].held_back)
			fail_msg("expected '%s' in '%s'", steps[i].words, verdict.text);
	}
	profile_destroy(profile);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(formulas_reproduce_the_published_samples),
		cmocka_unit_test(the_pipeline_example_survives_a_32_bit_overflow),
		cmocka_unit_test(each_formula_matches_arithmetic),
		cmocka_unit_test(bytes_per_flop_is_zero_without_flops_and_capped_with_few),
		cmocka_unit_test(what_was_not_measured_has_a_reason),
		cmocka_unit_test(unmeasured_vector_code_is_not_reported_as_none),
		cmocka_unit_test(unsampled_time_is_not_taken_to_lack_arithmetic),
		cmocka_unit_test(unmeasured_arithmetic_is_not_reported_as_none),
		cmocka_unit_test(code_that_replay_missed_may_have_been_all_miss_time),
		cmocka_unit_test(a_ratio_takes_the_weaker_source_and_both_errors),
		cmocka_unit_test(a_count_over_part_of_the_time_is_scaled_then_withheld),
		cmocka_unit_test(the_tables_have_no_holes_or_twins),
		cmocka_unit_test(only_pipeline_mode_needs_the_pipeline_events),
		cmocka_unit_test(a_rows_shares_of_its_time_never_pass_100),
		cmocka_unit_test(the_verdict_names_the_largest_cause),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
