/* From the rows of machine loops to the loops that are shown. */
#include "tests/unit/unit.h"

#include "model/advice/advised_loops.h"
#include "model/merge.h"
#include "model/metrics/series.h"
#include "model/revision.h"
#include "tests/unit/model/profiles.h"

static void add_trips(struct loop *loop, double iterations, double entries)
{
	tally_add(&loop->tally, Q_LOOP_ITERATIONS, (struct amount){.sum = iterations});
	tally_add(&loop->tally, Q_LOOP_ENTRIES, (struct amount){.sum = entries});
}

static void the_parts_of_a_statement_are_one_loop_with_the_hottests_trip_count(UNUSED_STATE)
{
	struct profile *profile = profile_create();

	add_trips(add_loop(profile, "work", 0x30, "a.c:7", 1), 30, 10);
	add_trips(add_loop(profile, "work", 0x10, "a.c:7", 4), 5000, 10);
	add_loop(profile, "other", 0x50, "a.c:7", 0.5);
	tally_add(&add_loop(profile, "work", 0x70, NULL, 0)->tally, Q_CALLEE_TIME, amount_from_os(2));
	add_loop(profile, "work", 0x90, NULL, 0);
	struct advised_loops loops = advised_loops_of(profile, profile);
	struct row first = advised_loop_row(&loops.all.items[0]), second = advised_loop_row(&loops.all.items[1]);

	assert_int_equal(loops.all.count, 3);
	assert_near(loop_time(profile, &first).number, 5, 0);
	assert_near(loop_trip_count(profile, &first).number, 500, 0);
	assert_string_equal(loop_place_text(&second), "0x70");
	assert_near(loop_time(profile, &second).number, 2, 0);
	advised_loops_deinit(&loops);
	profile_destroy(profile);
}

static void a_hot_loop_without_traces_does_not_pass_for_healthy(UNUSED_STATE)
{
	struct profile *profile = profile_create();
	const char *causes[] = {"(not traced)", "", ""};

	tally_add(&profile->total, Q_CPU_TIME, amount_from_os(10));
	add_loop(profile, "work", 0x10, "a.c:1", 5);
	add_loop(profile, "work", 0x30, "a.c:2", 4)->evidence =
		(struct loop_evidence){1, {[FACT_INSTRUCTIONS] = 8, [FACT_ISSUE_CYCLES] = 2}};
	add_loop(profile, "work", 0x50, "a.c:3", 0.1);
	struct advised_loops loops = advised_loops_of(profile, profile);
	for (size_t i = 0; i < COUNT_OF(causes); i++) {
		struct row row = advised_loop_row(&loops.all.items[i]);

		assert_string_equal(loop_cause_text(&row), causes[i]);
	}
	advised_loops_deinit(&loops);
	profile_destroy(profile);
}

static void the_heaviest_strides_are_kept(UNUSED_STATE)
{
	const struct stride strides[] = {{8, 3}, {16, 1}, {-8, 4}, {24, 2}, {32, 0.5}, {STRIDE_NONE, 9}, {8, 2}};
	struct profile *profile = profile_create();
	struct loop *loop = add_loop(profile, "work", 0x10, NULL, 1);

	for (size_t i = 0; i < COUNT_OF(strides); i++)
		loop_add_stride(loop->strides, strides[i]);
	struct advised_loops loops = advised_loops_of(profile, profile);
	assert_string_equal(loops.all.items[0].strides, "varies, 8, -8, 24");
	advised_loops_deinit(&loops);
	profile_destroy(profile);
}

static void a_run_keeps_its_heaviest_loops_and_revises_only_those(UNUSED_STATE)
{
	struct profile *run = profile_create(), *interval = profile_create();

	interval->revision = profile_create();
	for (int i = 1; i <= LOOP_ROW_LIMIT + 1; i++)
		add_loop(interval, "work", i, NULL, i);
	const struct loop *light = add_loop(interval->revision, "work", 1, NULL, 7);
	const struct loop *heavy = add_loop(interval->revision, "work", LOOP_ROW_LIMIT, NULL, 7);
	profile_continue_run(run, interval);
	assert_int_equal(map_count(&run->loops), LOOP_ROW_LIMIT / 2);
	assert_null(profile_find_loop(run, light));
	assert_near(loop_seconds(&profile_find_loop(run, heavy)->tally), LOOP_ROW_LIMIT + 7, 0);
	profile_destroy(interval);
	profile_destroy(run);
}

static void repeated_runs_give_the_mean_and_a_line_from_any_of_them(UNUSED_STATE)
{
	struct series *series = series_create();

	for (int seconds = 2; seconds <= 4; seconds += 2) {
		struct profile *run = profile_create();

		tally_add(&run->total, Q_CPU_TIME, amount_from_os(seconds));
		add_trips(add_loop(run, "work", 0x10, seconds == 4 ? "a.c:7" : NULL, seconds), 100 * seconds, seconds);
		series_add(series, run);
	}
	struct profile *mean = series_finish(series);
	const struct loop *loop = map_first(&mean->loops);
	assert_near(loop_seconds(&loop->tally), 3, 1e-9);
	assert_true(metric_value(METRIC_CPU_TIME, mean, &loop->tally).error > 1);
	assert_near(metric_value(METRIC_TRIP_COUNT, mean, &loop->tally).number, 100, 1e-9);
	assert_string_equal(loop->line, "a.c:7");
	profile_destroy(mean);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_parts_of_a_statement_are_one_loop_with_the_hottests_trip_count),
		cmocka_unit_test(a_hot_loop_without_traces_does_not_pass_for_healthy),
		cmocka_unit_test(the_heaviest_strides_are_kept),
		cmocka_unit_test(a_run_keeps_its_heaviest_loops_and_revises_only_those),
		cmocka_unit_test(repeated_runs_give_the_mean_and_a_line_from_any_of_them),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
