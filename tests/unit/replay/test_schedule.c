/* A minute of probing on a made-up clock. */
#include "collectors/replay/schedule.h"
#include "tests/unit/unit.h"

#define SECONDS 60
#define MOST_THREADS 200

struct usage {
	double helper, helper_in_burst;
	double taken[MOST_THREADS]; /* after the burst */
	double probes[MOST_THREADS];
};

static struct usage simulate(double budget, const double *shares, size_t count, bool spare_core, struct probe_cost cost)
{
	struct replay_candidate candidates[MOST_THREADS];
	struct schedule schedule;
	struct usage usage = {0};
	double now = 1000, steady_from = now + BURST_SECONDS, next_list = now;

	for (size_t i = 0; i < count; i++)
		candidates[i] = (struct replay_candidate){{1, i + 1, 0}, shares[i]};
	schedule_init(&schedule, budget, true, 1);
	while (now < steady_from + SECONDS) {
		if (now >= next_list) {
			schedule_set_candidates(&schedule, candidates, count, spare_core, now);
			next_list = now + 0.1;
		}
		struct scheduled_thread *thread = schedule_pick(&schedule, now);
		if (!thread) {
			now = fmin(next_list, schedule_next_time(&schedule, now));
			continue;
		}
		schedule_charge(&schedule, thread, cost, now);
		*(now < steady_from ? &usage.helper_in_burst : &usage.helper) += cost.helper_seconds;
		if (now >= steady_from) {
			usage.taken[thread->id.tid - 1] += cost.thread_seconds + (spare_core ? 0 : cost.helper_seconds);
			usage.probes[thread->id.tid - 1]++;
		}
		now += cost.helper_seconds;
	}
	map_clear(&schedule.threads);
	return usage;
}

#define assert_spends(seconds, share) assert_near((seconds) / SECONDS, 0.85 * (share), 0.15 * (share))

static const double one_busy[] = {1};
static const struct probe_cost usual = {.helper_seconds = 3e-3, .thread_seconds = 2e-4};

static void the_helper_keeps_to_its_budget_however_many_threads_there_are(void **state)
{
	double shares[MOST_THREADS];

	(void)state;
	for (size_t i = 0; i < MOST_THREADS; i++)
		shares[i] = 1;
	assert_spends(simulate(5, shares, 1, true, usual).helper, 0.05);
	assert_spends(simulate(5, shares, MOST_THREADS, true, usual).helper, 0.05);
	assert_spends(simulate(5, shares, MOST_THREADS, false, usual).helper, 0.05);
	assert_spends(simulate(20, shares, 1, true, usual).helper, 0.2);
}

static void long_pauses_take_at_most_a_hundredth_of_a_thread(void **state)
{
	const struct probe_cost cost = {.helper_seconds = 3e-3, .thread_seconds = 2e-3};
	const double shares[] = {1, 0.25};
	struct usage usage = simulate(5, shares, 2, true, cost);

	(void)state;
	assert_spends(usage.taken[0], 0.01);
	assert_spends(usage.taken[1], 0.0025);
}

static void each_dear_probe_is_paid_for_before_the_next(void **state)
{
	const struct replay_candidate candidate = {{1, 1, 0}, 1};
	struct schedule schedule;

	(void)state;
	schedule_init(&schedule, 5, false, 1);
	for (int i = 0; i < 100; i++) {
		double now = schedule.ready_at;

		schedule_set_candidates(&schedule, &candidate, 1, true, now);
		schedule_charge(&schedule, NULL, (struct probe_cost){.helper_seconds = 0.05}, now);
		assert_true(schedule.ready_at - now >= 1);
	}
	map_clear(&schedule.threads);
}

static void a_steady_thread_is_paused_less_after_the_burst(void **state)
{
	struct probe_cost cost = {.helper_seconds = 1e-3, .thread_seconds = 4e-4};
	struct usage varying = simulate(5, one_busy, 1, true, cost);

	(void)state;
	cost.steadiness = 1;
	struct usage steady = simulate(5, one_busy, 1, true, cost);
	assert_spends(steady.taken[0], 0.01 / 2.5);
	assert_near(steady.helper_in_burst, varying.helper_in_burst, 0.02 * varying.helper_in_burst);
	cost.thread_seconds = 10e-3;
	assert_spends(simulate(5, one_busy, 1, true, cost).taken[0], 0.01);
}

static void with_no_spare_core_the_helpers_time_counts_and_the_burst_is_small(void **state)
{
	struct usage usage = simulate(5, one_busy, 1, false, usual);

	(void)state;
	assert_spends(usage.taken[0], 0.01);
	assert_near(usage.helper_in_burst, 0.035, 0.015);
}

static void the_burst_takes_what_dear_windows_need_and_little_for_cheap_ones(void **state)
{
	const struct probe_cost dear = {1e-2, 1e-3, 0}, cheap = {1e-3, 2e-4, 0};

	(void)state;
	assert_near(simulate(5, one_busy, 1, true, dear).helper_in_burst, 0.6 * BURST_SECONDS, 0.1);
	assert_near(simulate(5, one_busy, 1, true, cheap).helper_in_burst, 0.15 * BURST_SECONDS, 0.05);
}

static void threads_are_probed_in_proportion_to_their_time(void **state)
{
	const double shares[] = {0.75, 0.25};
	struct usage usage = simulate(5, shares, 2, true, (struct probe_cost){.helper_seconds = 1e-3});

	(void)state;
	assert_near(usage.probes[0] / (usage.probes[0] + usage.probes[1]), 0.75, 0.03);
}

static void a_stale_list_stops_the_probes(void **state)
{
	const struct replay_candidate candidate = {{1, 1, 0}, 1};
	struct schedule schedule;

	(void)state;
	schedule_init(&schedule, 5, true, 1);
	schedule_set_candidates(&schedule, &candidate, 1, true, 10);
	assert_non_null(schedule_pick(&schedule, 10.2));
	assert_null(schedule_pick(&schedule, 11));
	schedule_set_candidates(&schedule, NULL, 0, true, 11);
	assert_null(schedule_pick(&schedule, 11));
	map_clear(&schedule.threads);
}

static void windows_weigh_alike_until_their_pace_changes(void **state)
{
	struct scheduled_thread thread = {0};
	double now = 0;

	(void)state;
	for (int i = 0; i < 40; i++)
		schedule_note_window(&thread, now += i % 2 ? 5e-3 : 15e-3);
	assert_near(schedule_note_window(&thread, now += 15e-3), 10e-3, 1e-3);
	assert_near(schedule_note_window(&thread, now + 0.2), 0.2, 1e-9);
}

static void threads_that_wait_for_each_other_still_hold_their_cpus(void **state)
{
	const struct replay_candidate team[] = {{{1, 1, 0}, 0.6}, {{1, 2, 0}, 0.6}},
				      light[] = {{{1, 1, 0}, 1}, {{1, 2, 0}, 0.1}};

	(void)state;
	assert_false(replay_has_a_cpu_left(team, 2, 2));
	assert_true(replay_has_a_cpu_left(team, 2, 3));
	assert_true(replay_has_a_cpu_left(light, 2, 2));
	assert_false(replay_has_a_cpu_left(light, 1, 1));
}

static void a_thread_runs_alone_once_its_siblings_have_been_idle_for_a_while(UNUSED_STATE)
{
	const struct replay_candidate threads[] = {{{1, 1, 0}, 1}, {{3, 3, 0}, 1}, {{1, 2, 0}, 0.1}};
	struct schedule schedule;

	schedule_init(&schedule, 5, true, 1);
	schedule_set_candidates(&schedule, threads, 3, true, 1000);
	assert_true(schedule_runs_alone(&schedule, threads[1].thread));
	schedule_set_candidates(&schedule, threads, 2, true, 1000.1);
	assert_false(schedule_runs_alone(&schedule, threads[0].thread));
	schedule_set_candidates(&schedule, threads, 2, true, 1001);
	assert_true(schedule_runs_alone(&schedule, threads[0].thread));
	map_clear(&schedule.threads);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_helper_keeps_to_its_budget_however_many_threads_there_are),
		cmocka_unit_test(long_pauses_take_at_most_a_hundredth_of_a_thread),
		cmocka_unit_test(each_dear_probe_is_paid_for_before_the_next),
		cmocka_unit_test(a_steady_thread_is_paused_less_after_the_burst),
		cmocka_unit_test(with_no_spare_core_the_helpers_time_counts_and_the_burst_is_small),
		cmocka_unit_test(the_burst_takes_what_dear_windows_need_and_little_for_cheap_ones),
		cmocka_unit_test(threads_are_probed_in_proportion_to_their_time),
		cmocka_unit_test(a_stale_list_stops_the_probes),
		cmocka_unit_test(windows_weigh_alike_until_their_pace_changes),
		cmocka_unit_test(threads_that_wait_for_each_other_still_hold_their_cpus),
		cmocka_unit_test(a_thread_runs_alone_once_its_siblings_have_been_idle_for_a_while),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
