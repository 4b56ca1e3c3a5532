#include "model/merge.h"
#include "model/ranks.h"
#include "model/sites.h"
#include "tests/unit/model/profiles.h"
#include "tests/unit/unit.h"

/* Consumes both. */
static struct profile *merged(struct profile *into, struct profile *other)
{
	profile_merge(into, other);
	profile_destroy(other);
	return into;
}

static void merging_is_associative(UNUSED_STATE)
{
	for (unsigned seed = 0; seed < 300; seed += 3) {
		struct profile *left =
			merged(merged(random_profile(seed), random_profile(seed + 1)), random_profile(seed + 2));
		struct profile *right =
			merged(random_profile(seed), merged(random_profile(seed + 1), random_profile(seed + 2)));

		assert_rows_equal(left, right);
		assert_int_equal(left->run.ending, right->run.ending);
		assert_near(left->run.start_time, right->run.start_time, 0);
		assert_near(left->run.end_time, right->run.end_time, 0);
		profile_destroy(left);
		profile_destroy(right);
	}
}

static void merging_into_nothing_copies(UNUSED_STATE)
{
	for (unsigned seed = 0; seed < 50; seed++) {
		struct profile *original = random_profile(seed), *copy = merged(profile_create(), random_profile(seed));

		assert_rows_equal(original, copy);
		assert_int_equal(copy->timeline.count, original->timeline.count);
		profile_destroy(original);
		profile_destroy(copy);
	}
}

static struct profile *run_of(double seconds, double memory, int status)
{
	struct profile *profile = profile_create();

	tally_add(&profile->total, Q_REAL_TIME, amount_from_os(seconds));
	tally_add(&profile->total, Q_CPU_TIME, amount_from_os(seconds / 2));
	tally_add(&profile->total, Q_PEAK_MEMORY, amount_from_os(memory));
	profile->run.ending = ENDING_EXITED;
	profile->run.ending_code = status;
	return profile;
}

static void elapsed_time_adds_in_sequence_but_not_side_by_side(UNUSED_STATE)
{
	struct profile *ranks = merged(run_of(4, 100, 0), run_of(6, 50, 3));
	struct profile *whole = run_of(4, 100, 0), *interval = run_of(6, 50, 0);

	profile_append(whole, interval);
	assert_near(tally_sum(&whole->total, Q_REAL_TIME), 10, 0);
	assert_near(tally_sum(&whole->total, Q_PEAK_MEMORY), 100, 0);
	assert_near(tally_sum(&ranks->total, Q_REAL_TIME), 6, 0);
	assert_near(tally_sum(&ranks->total, Q_CPU_TIME), 5, 0);
	assert_int_equal(ranks->run.ending_code, 3);
	profile_destroy(ranks);
	profile_destroy(whole);
	profile_destroy(interval);
}

static void a_long_timeline_stays_short_and_even_and_keeps_its_total(UNUSED_STATE)
{
	struct profile *whole = profile_create();
	struct tally sum = {0};

	for (int i = 0; i < 5000; i++) {
		struct profile *interval = run_of(1, i, 0);

		tally_add(&interval->total, Q_FLOPS, (struct amount){i, 1, i % 7, i % 3, SOURCE_ESTIMATED});
		profile_append(whole, interval);
		profile_destroy(interval);
		assert_in_range(whole->timeline.count, 1, TIMELINE_LIMIT);
	}
	/* 32 is the first power of two with which 5000 seconds fit. */
	assert_int_equal(whole->timeline.count, (5000 + 31) / 32);
	for (size_t i = 0; i + 1 < whole->timeline.count; i++)
		assert_near(tally_sum(&whole->timeline.items[i], Q_REAL_TIME), 32, 0);
	ARRAY_FOR_EACH (stretch, whole->timeline)
		tally_merge(&sum, stretch, MERGE_IN_SEQUENCE);
	assert_tallies_equal(&sum, &whole->total);
	tally_deinit(&sum);
	profile_destroy(whole);
}

static void folding_ended_threads_keeps_their_time_and_the_busiest(UNUSED_STATE)
{
	const int count = 1000;
	struct profile *whole = profile_create();
	double in_threads = 0, in_cells = 0;

	for (int tid = 1; tid <= count; tid++) {
		struct profile *interval = profile_create();
		struct thread *thread = profile_thread(interval, (struct thread_id){.pid = 1, .tid = tid});
		struct amount time = amount_from_os(tid * 7 % count); /* 0 to 999, shuffled */

		thread->ended = tid != count;
		profile_add_to_thread(interval, thread, Q_CPU_TIME, time);
		cell_add(thread_cell(thread, profile_function(interval, "work", "a.out")), Q_CPU_TIME, time);
		profile_append(whole, interval);
		profile_destroy(interval);
	}
	MAP_FOR_EACH (const struct thread, thread, &whole->threads) {
		double time = tally_sum(&thread->tally, Q_CPU_TIME);

		assert_true(!thread->ended || time >= count - ENDED_THREAD_LIMIT);
		in_threads += time;
		in_cells += tally_sum(&((const struct cell *)map_first(&thread->cells))->tally, Q_CPU_TIME);
	}
	assert_int_equal(map_count(&whole->threads), ENDED_THREAD_LIMIT + 2); /* the live one, and the fold */
	assert_near(in_threads, 499500, 0);
	assert_near(in_cells, 499500, 0);
	profile_destroy(whole);
}

static void sleeping_threads_do_not_dilute_a_ranks_wait(UNUSED_STATE)
{
	struct profile *interval = profile_create();
	struct rank *rank = profile_rank(interval, (struct rank_id){0});

	for (pid_t tid = 1; tid <= 3; tid++) {
		struct thread *thread = profile_thread(interval, (struct thread_id){.pid = 1, .tid = tid});

		thread->rank = rank;
		tally_add(&thread->tally, Q_THREAD_TIME, amount_from_os(10));
		tally_add(&thread->tally, Q_CPU_TIME, amount_from_os(tid == 1 ? 1 : 0));
		tally_add(&thread->tally, Q_WAIT_TIME, amount_from_os(tid == 1 ? 8 : 0));
		tally_add(&thread->tally, Q_BLOCKED_TIME, amount_from_os(tid == 1 ? 1 : 10));
	}
	ranks_sum_threads(interval);
	assert_near(metric_value(METRIC_WAIT_PERCENT, interval, &rank->tally).number, 80, 1e-9);
	assert_false(value_known(metric_value(METRIC_BLOCKED_PERCENT, interval, &rank->tally)));
	profile_destroy(interval);
}

static void a_warning_outlives_another_runs_note(UNUSED_STATE)
{
	struct profile *forbidden = profile_create(), *fine = profile_create();

	profile_note(forbidden, "replay", true, "ptrace is forbidden");
	profile_note(fine, "replay", false, "all is well");
	profile_merge(forbidden, fine);
	assert_string_equal(profile_find_note(forbidden, "replay")->text, "ptrace is forbidden");
	profile_append(forbidden, fine);
	assert_string_equal(profile_find_note(forbidden, "replay")->text, "all is well");
	profile_destroy(forbidden);
	profile_destroy(fine);
}

static void sites_of_generated_code_stay_bounded_and_keep_their_time(UNUSED_STATE)
{
	const uint64_t hot_address = 1, per_interval = 1000, rounds = 3 * FILELESS_SITE_LIMIT / 1000;
	struct profile *whole = profile_create();
	const struct module *module = profile_module(whole, "[anonymous]", "");
	struct function *function = profile_function(whole, "[unknown]", "[anonymous]");
	double seconds = 0;

	function_site(function, module, hot_address)->seconds = 8;
	for (uint64_t round = 1; round <= rounds; round++) {
		struct profile *interval = profile_create();

		for (uint64_t i = 0; i < per_interval; i++)
			function_site(profile_function(interval, function->name, function->module),
				      profile_module(interval, module->path, ""), round * per_interval + i)
				->seconds = 1;
		profile_append(whole, interval);
		profile_destroy(interval);
		assert_true(map_count(&function->sites) <= FILELESS_SITE_LIMIT + 1);
	}
	MAP_FOR_EACH (const struct site, site, &function->sites)
		seconds += site->seconds;
	assert_near(seconds, 8 + rounds * per_interval, 0);
	assert_near(function_site(function, module, hot_address)->seconds, 8, 0);
	profile_destroy(whole);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(merging_is_associative),
		cmocka_unit_test(merging_into_nothing_copies),
		cmocka_unit_test(elapsed_time_adds_in_sequence_but_not_side_by_side),
		cmocka_unit_test(a_long_timeline_stays_short_and_even_and_keeps_its_total),
		cmocka_unit_test(folding_ended_threads_keeps_their_time_and_the_busiest),
		cmocka_unit_test(sites_of_generated_code_stay_bounded_and_keep_their_time),
		cmocka_unit_test(sleeping_threads_do_not_dilute_a_ranks_wait),
		cmocka_unit_test(a_warning_outlives_another_runs_note),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
