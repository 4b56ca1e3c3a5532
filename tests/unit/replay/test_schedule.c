/* The schedule under a made-up clock, with probes of a chosen cost. */
#include "collectors/replay/replay.h"
#include "collectors/replay/schedule/schedule.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

#define START 1000.0
#define SECONDS 60
#define LIST_SECONDS 0.1

struct simulation {
	double budget_percent, cost;
	struct candidates_packet list;
	/* Results. */
	double spent;
	double probes[PACKET_CANDIDATES], spans[PACKET_CANDIDATES], aimed;
};

static struct simulation *simulation_of(size_t threads, double share, double need)
{
	struct simulation *simulation = allocate(sizeof(*simulation));

	*simulation = (struct simulation){5, 2e-3, {.hints.need = need, .count = threads}};
	for (size_t i = 0; i < threads; i++)
		simulation->list.candidates[i] = (struct replay_candidate){{1, 1 + i, 0}, share};
	return simulation;
}

static void simulate(struct simulation *simulation)
{
	struct schedule schedule;
	double now = START, next_list = START;

	schedule_init(&schedule, simulation->budget_percent, 1);
	while (now < START + SECONDS) {
		if (now >= next_list) {
			schedule_set_candidates(&schedule, &simulation->list, now);
			next_list = now + LIST_SECONDS;
		}
		struct assignment assignment = schedule_pick(&schedule, now);
		if (assignment.thread) {
			simulation->probes[assignment.thread->id.tid - 1] += !assignment.aim.address;
			simulation->spans[assignment.thread->id.tid - 1] +=
				assignment.aim.address ? 0 : assignment.span;
			simulation->aimed += assignment.aim.address != 0;
			simulation->spent += simulation->cost;
			schedule_charge(&schedule, (struct assignment){0}, simulation->cost, now);
			now += simulation->cost;
		}
		now = fmax(now, fmin(next_list, schedule_next_time(&schedule, now)));
	}
	map_clear(&schedule.threads);
}

static double percent_spent(size_t threads, double share, double need, double budget_percent, double cost)
{
	AUTO_FREE struct simulation *simulation = simulation_of(threads, share, need);

	simulation->budget_percent = budget_percent;
	simulation->cost = cost;
	simulate(simulation);
	return 100 * simulation->spent / SECONDS;
}

#define assert_nearly_all_of(percent, limit) assert_near(percent, 0.85 * (limit), 0.15 * (limit))

static void the_budget_holds_whatever_the_threads_and_the_probes(UNUSED_STATE)
{
	assert_nearly_all_of(percent_spent(1, 1, 1, 5, 2e-3), 5);
	assert_nearly_all_of(percent_spent(1000, 1, 1, 5, 2e-3), 5);
	assert_nearly_all_of(percent_spent(2, 1, 1, 5, 15e-3), 5);
	assert_nearly_all_of(percent_spent(2, 1, 1, 25, 2e-3), 25);
	assert_nearly_all_of(percent_spent(2, 1, 1, 0.5, 2e-3), 0.5);
}

static void narrow_errors_cost_a_fifth_of_the_budget(UNUSED_STATE)
{
	assert_nearly_all_of(percent_spent(2, 1, 0, 5, 2e-3), 1);
	assert_nearly_all_of(percent_spent(2, 1, 0.5, 5, 2e-3), 2.5);
}

static void a_target_that_seldom_runs_loses_no_greater_share(UNUSED_STATE)
{
	assert_nearly_all_of(percent_spent(1, 0.2, 1, 5, 2e-3), 0.2 * 5);
}

static void threads_are_probed_in_proportion_to_their_time(UNUSED_STATE)
{
	AUTO_FREE struct simulation *simulation = simulation_of(3, 1, 1);

	simulation->list.candidates[2].user_share = 0.25;
	simulate(simulation);
	assert_near(simulation->probes[0] / simulation->probes[1], 1, 0.02);
	assert_near(simulation->probes[0] / simulation->probes[2], 3, 1);
	assert_near(simulation->spans[0], SECONDS, 0.5);
	assert_near(simulation->spans[2], 0.25 * SECONDS, 0.5);
}

static void aims_take_at_most_every_other_probe(UNUSED_STATE)
{
	AUTO_FREE struct simulation *simulation = simulation_of(1, 1, 1);
	struct probe_hints *hints = &simulation->list.hints;

	for (; hints->aim_count < MOST_AIMS; hints->aim_count++)
		hints->aims[hints->aim_count] = (struct aim){simulation->list.candidates[0].thread, 0x400000};
	simulate(simulation);
	assert_near(simulation->aimed, simulation->probes[0], 1);
	assert_near(simulation->spans[0], SECONDS, 0.5);
}

static void one_costly_probe_leaves_no_long_gap(UNUSED_STATE)
{
	AUTO_FREE struct simulation *simulation = simulation_of(1, 1, 1);
	struct schedule schedule;

	schedule_init(&schedule, 5, 1);
	schedule_set_candidates(&schedule, &simulation->list, START);
	schedule_charge(&schedule, (struct assignment){0}, 20e-3, START);
	/* Paid at once, it would take 0.4 s. */
	assert_near(schedule_next_time(&schedule, START) - START, 0.15, 0.1);
	map_clear(&schedule.threads);
}

static void a_stale_list_stops_the_probes(UNUSED_STATE)
{
	AUTO_FREE struct simulation *simulation = simulation_of(1, 1, 1);
	struct schedule schedule;

	schedule_init(&schedule, 5, 1);
	schedule_set_candidates(&schedule, &simulation->list, START);
	assert_non_null(schedule_pick(&schedule, START + LIST_SECONDS).thread);
	assert_null(schedule_pick(&schedule, START + 1).thread);
	assert_true(isinf(schedule_next_time(&schedule, START + 1)));
	map_clear(&schedule.threads);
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

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(the_budget_holds_whatever_the_threads_and_the_probes),
		cmocka_unit_test(narrow_errors_cost_a_fifth_of_the_budget),
		cmocka_unit_test(a_target_that_seldom_runs_loses_no_greater_share),
		cmocka_unit_test(threads_are_probed_in_proportion_to_their_time),
		cmocka_unit_test(aims_take_at_most_every_other_probe),
		cmocka_unit_test(one_costly_probe_leaves_no_long_gap),
		cmocka_unit_test(a_stale_list_stops_the_probes),
		cmocka_unit_test(threads_that_wait_for_each_other_still_hold_their_cpus),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
