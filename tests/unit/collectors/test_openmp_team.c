/* Teams whose every moment is scripted, so that their serial time and imbalance are known. */
#include "collectors/openmp/team.h"
#include "tests/unit/unit.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define PERIOD 0.001013 /* in step with no script */
#define TICK 1e-6
#define SECONDS 4.0

static const struct symbol first_symbol = {"first._omp_fn.0", "m"}, second_symbol = {"second._omp_fn.0", "m"};
static const struct openmp_place first = {PARALLEL_REGION, {&first_symbol, "/m", "", 1}};
static const struct openmp_place second = {PARALLEL_REGION, {&second_symbol, "/m", "", 2}};

/*
 * One letter for each phase of a cycle: s is serial code, 1 and 2 are work in a region, w is spinning, z is sleep, and
 * q is waiting for a CPU. With d, the runtime hands out the second region's iterations.
 */
static void play(struct member *member, struct task *task, const char *script, double phase_seconds)
{
	double since_sample = 0;
	bool was_running = false;

	task->latest.at = SECONDS;
	for (long tick = 0; tick < SECONDS / TICK; tick++) {
		double time = (double)tick * TICK;
		char now = script[(size_t)(time / phase_seconds) % strlen(script)];
		struct doing doing = {ACTIVITY_PARALLEL, .region = now == '1' ? &first : &second};

		task->latest.wait += now == 'q' ? TICK : 0;
		bool runs = now != 'z' && now != 'q';
		task->latest.switches += runs && !was_running;
		was_running = runs;
		if (!runs)
			continue;
		task->latest.run += TICK;
		if ((since_sample += TICK) < PERIOD)
			continue;
		since_sample = 0;
		if (now == 's')
			doing = (struct doing){ACTIVITY_SERIAL};
		else if (now == 'd')
			doing.overhead = OPENMP_DISPATCH;
		else if (now == 'w')
			doing = (struct doing){member->is_worker ? ACTIVITY_FREE : ACTIVITY_BARRIER, OPENMP_BARRIER};
		*ARRAY_PUSH(member->samples) = (struct timed_sample){time, PERIOD, 1, .doing = doing};
	}
}

struct outcome {
	double serial, imbalance;
	double serial_doubt, imbalance_doubt;
	double imbalance_of[2], gain_of[2], slowdown_of[2], dispatch_of[2];
	double idle_samples; /* the workers', in seconds */
};

static struct outcome run(double phase_seconds, const char *const *scripts)
{
	struct history history = {0};
	struct tasks tasks = {0};
	member_list team = {0};
	struct profile *profile = profile_create();

	for (pid_t tid = 1; scripts[tid - 1]; tid++) {
		struct member *member = history_member(&history, 1, tid);

		member->is_worker = tid > 1;
		play(member, map_obtain(&tasks.by_tid, &tid, sizeof(tid), sizeof(struct task)), scripts[tid - 1],
		     phase_seconds);
		*ARRAY_PUSH(team) = member;
	}
	struct balance balance = team_account(&team, &tasks);
	balance.is_whole = true;
	balance.weight = 1;
	balance.cores = INFINITY;
	balance_book(&balance, true, profile, &profile->total);
	struct outcome outcome = {tally_sum(&profile->total, Q_SERIAL_TIME),
				  tally_sum(&profile->total, Q_IMBALANCE_TIME), balance.serial.bias_bound,
				  balance.idle.bias_bound};
	MAP_FOR_EACH (const struct parallel_row, row, &profile->parallel_rows) {
		outcome.imbalance_of[row->offset - 1] = tally_sum(&row->tally, Q_IMBALANCE_TIME);
		outcome.gain_of[row->offset - 1] = tally_sum(&row->tally, Q_UNEVEN_TIME);
		outcome.slowdown_of[row->offset - 1] = tally_sum(&row->tally, Q_SLOWDOWN_TIME);
		outcome.dispatch_of[row->offset - 1] = tally_sum(&row->tally, Q_DISPATCH_TIME);
	}
	ARRAY_FOR_EACH (member, team)
		ARRAY_FOR_EACH (sample, (*member)->samples)
			outcome.idle_samples += sample->doing.wait == OPENMP_IDLE ? PERIOD : 0;
	balance_deinit(&balance);
	profile_destroy(profile);
	history_deinit(&history);
	map_clear(&tasks.by_tid);
	free(team.items);
	return outcome;
}

#define RUN(phase_seconds, ...) run(phase_seconds, (const char *const[]){__VA_ARGS__, NULL})
#define assert_about(actual, expected) assert_near(actual, expected, 0.08)

static const double phase_lengths[] = {0.02, 0.00007};

static void serial_time_and_imbalance_are_the_same_spinning_or_asleep(void **state)
{
	static const char *const scripts[][3] = {{"s12w", "w122", "w1ww"}, {"s12z", "z122", "z1zz"}};

	(void)state;
	for (size_t i = 0; i < 2 * COUNT_OF(scripts); i++) {
		struct outcome outcome =
			RUN(phase_lengths[i % 2], scripts[i / 2][0], scripts[i / 2][1], scripts[i / 2][2]);

		assert_about(outcome.serial, 1);
		assert_near(outcome.imbalance, 3, 0.15);
		assert_near(outcome.imbalance_of[0], 0, 0.15);
		assert_about(outcome.gain_of[0], 0);
		assert_about(outcome.gain_of[1], 1);
	}
}

static void a_free_worker_is_idle_for_as_long_as_its_master_is_serial(void **state)
{
	(void)state;
	for (size_t i = 0; i < COUNT_OF(phase_lengths); i++)
		assert_about(RUN(phase_lengths[i], "s111", "w1ww").idle_samples, 1);
}

static void a_master_that_sleeps_between_regions_is_serial(void **state)
{
	struct outcome outcome = RUN(0.05, "11zz", "11zz");

	(void)state;
	assert_about(outcome.serial, 2);
	assert_about(outcome.imbalance, 0);
}

static void imbalance_that_moves_between_threads_is_found(void **state)
{
	struct outcome outcome = RUN(0.02, "1w22w122", "w1221w22");

	(void)state;
	assert_near(outcome.imbalance_of[0], 2, 0.15);
	assert_near(outcome.gain_of[0], 1, 0.15);
	assert_about(outcome.gain_of[1], 0);
}

static void waiting_for_a_thread_that_has_no_cpu_promises_no_gain(void **state)
{
	struct outcome outcome = RUN(0.02, "11ww", "1qq1");

	(void)state;
	assert_about(outcome.imbalance, 2);
	assert_about(outcome.gain_of[0], 0);
}

static void serial_code_does_not_begin_while_a_worker_still_works(void **state)
{
	(void)state;
	/* The worker's last sample is up to two periods early in each of 200 cycles. Halving the gap would give 2. */
	assert_near(RUN(0.001, "1111qqqqqqqqqqqqssss", "1qq1qq1qq1qq1qq1zzzz").serial, 0.8, 400 * PERIOD);
}

/* Most of the master's samples are serial, but it queues only when it is woken at the barrier. */
static void queueing_that_no_sample_places_is_within_the_error(void **state)
{
	char master[201], worker[201];

	(void)state;
	memset(master, 'q', 200);
	memset(worker, 'z', 200);
	memset(master, 's', 8);
	master[8] = '1';
	memset(master + 9, 'z', 91);
	memset(worker + 8, 'q', 91);
	worker[99] = '1';
	master[200] = worker[200] = '\0';
	struct outcome outcome = RUN(0.00007, master, worker);
	assert_true(outcome.serial < SECONDS / 4);
	assert_near(outcome.serial, SECONDS * 8 / 200, outcome.serial_doubt + 0.02);
	assert_near(outcome.imbalance, SECONDS * (191 + 100) / 200, outcome.imbalance_doubt + 0.02);
}

static void queueing_within_long_serial_code_adds_little_error(void **state)
{
	char master[201], worker[201];

	(void)state;
	for (int i = 0; i < 200; i++) {
		master[i] = i % 2 ? 'q' : i < 100 ? 's' : '1';
		worker[i] = i < 100 ? 'z' : '1';
	}
	master[200] = worker[200] = '\0';
	struct outcome outcome = RUN(0.004, master, worker);
	assert_about(outcome.serial, 2);
	assert_true(outcome.serial_doubt < 0.15);
}

static void taking_over_a_delayed_threads_chunks_promises_no_gain(void **state)
{
	(void)state;
	assert_about(RUN(0.02, "1111", "1qq1").gain_of[0], 0);
}

static void a_region_is_slowed_only_while_no_thread_works_or_queues(void **state)
{
	(void)state;
	assert_about(RUN(0.00007, "1www", "1www").slowdown_of[0], 2);
	assert_about(RUN(0.00007, "11ww", "ww11").slowdown_of[0], 0);
	assert_about(RUN(0.00007, "1www", "1qqq").slowdown_of[0], 0);
}

static void handing_out_iterations_is_not_work(void **state)
{
	struct outcome outcome = RUN(0.00007, "2ddd", "d2dd");

	(void)state;
	assert_about(outcome.dispatch_of[1], 6);
	assert_about(outcome.slowdown_of[1], 2);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(serial_time_and_imbalance_are_the_same_spinning_or_asleep),
		cmocka_unit_test(a_free_worker_is_idle_for_as_long_as_its_master_is_serial),
		cmocka_unit_test(a_master_that_sleeps_between_regions_is_serial),
		cmocka_unit_test(imbalance_that_moves_between_threads_is_found),
		cmocka_unit_test(waiting_for_a_thread_that_has_no_cpu_promises_no_gain),
		cmocka_unit_test(taking_over_a_delayed_threads_chunks_promises_no_gain),
		cmocka_unit_test(a_region_is_slowed_only_while_no_thread_works_or_queues),
		cmocka_unit_test(handing_out_iterations_is_not_work),
		cmocka_unit_test(queueing_that_no_sample_places_is_within_the_error),
		cmocka_unit_test(queueing_within_long_serial_code_adds_little_error),
		cmocka_unit_test(serial_code_does_not_begin_while_a_worker_still_works),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
