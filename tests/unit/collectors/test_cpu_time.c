#include "tests/unit/unit.h"

#include "collectors/sampler/brief_threads.h"
#include "collectors/sampler/cpu_time.h"
#include "model/merge.h"

#define TID 7
#define PERIOD 0.002

struct scene {
	struct tasks tasks;
	struct task *task;
	struct samples samples;
	struct address_spaces *spaces;
	struct cpu_time cpu_time;
	struct profile *whole;
};

static int set_up(void **state)
{
	struct scene *scene = *state = allocate(sizeof(*scene));

	scene->task = map_obtain(&scene->tasks.by_tid, &(pid_t){TID}, sizeof(pid_t), sizeof(struct task));
	scene->task->id = (struct thread_id){TID, TID, 0};
	scene->spaces = address_spaces_create();
	scene->whole = profile_create();
	return 0;
}

static int tear_down(void **state)
{
	AUTO_FREE struct scene *scene = *state;

	map_clear(&scene->tasks.by_tid);
	samples_deinit(&scene->samples);
	address_spaces_destroy(scene->spaces);
	cpu_time_deinit(&scene->cpu_time);
	profile_destroy(scene->whole);
	return 0;
}

/* Nothing is mapped, so every sample is in the one function SYMBOL_UNKNOWN. */
static void pass_interval(struct scene *scene, double run, double system, int samples)
{
	const struct record sample = {.pid = TID, .tid = TID, .sample = {.period = PERIOD * 1e9}};
	struct profile *interval = profile_create();

	scene->task->latest.run += run;
	scene->task->latest.system += system;
	scene->tasks.processes.total[USAGE_CPU_TIME] += run;
	scene->tasks.processes.total[USAGE_SYSTEM_TIME] += system;
	while (samples--)
		samples_add(&scene->samples, scene->spaces, &(struct own_code){0}, &sample);
	cpu_time_report(&scene->cpu_time, &scene->tasks, &scene->samples, interval);
	samples_end_interval(&scene->samples);
	tasks_end_interval(&scene->tasks);
	profile_append(scene->whole, interval);
	profile_destroy(interval);
}

static void assert_rows(struct scene *scene, double sampled, double kernel, double unsampled)
{
	struct profile *whole = scene->whole;

	assert_near(tally_sum(&profile_function(whole, SYMBOL_UNKNOWN, SYMBOL_UNKNOWN)->tally, Q_CPU_TIME), sampled,
		    1e-6);
	assert_near(tally_sum(&profile_function(whole, FUNCTION_KERNEL, "")->tally, Q_CPU_TIME), kernel, 1e-6);
	assert_near(tally_sum(&profile_function(whole, FUNCTION_UNSAMPLED, "")->tally, Q_CPU_TIME), unsampled, 1e-6);
	assert_near(tally_sum(&whole->total, Q_CPU_TIME), sampled + kernel + unsampled, 1e-6);
}

static void what_samples_do_not_cover_has_its_own_rows(void **state)
{
	pass_interval(*state, 1, 0.3, 300);
	assert_rows(*state, 0.6, 0.3, 0.1);
}

static void a_functions_error_allows_for_the_time_that_had_no_samples(void **state)
{
	struct scene *scene = *state;

	pass_interval(scene, 1, 0, 50);
	const struct function *function = profile_function(scene->whole, SYMBOL_UNKNOWN, SYMBOL_UNKNOWN);

	assert_near(profile_value(scene->whole, &function->tally, Q_CPU_TIME).error, 0.9, 1e-6);
}

/* The timer runs on while a hypervisor has the CPU, but the kernel's run time does not. */
static void samples_never_exceed_the_kernels_time(void **state)
{
	pass_interval(*state, 0.8, 0, 500);
	assert_rows(*state, 0.8, 0, 0);
}

static void a_thread_that_runs_less_than_a_period_keeps_its_samples(void **state)
{
	for (int second = 1; second <= 10; second++)
		pass_interval(*state, PERIOD / 2, 0, second % 2 == 0);
	assert_rows(*state, 5 * PERIOD, 0, 0);
}

static void a_late_tick_of_system_time_takes_nothing_that_was_sampled(void **state)
{
	pass_interval(*state, 0.1, 0, 50);
	pass_interval(*state, 0.001, 0.01, 0);
	assert_rows(*state, 0.1, 0.001, 0);
}

static void time_of_threads_never_seen_stays_in_the_total(void **state)
{
	struct scene *scene = *state;

	scene->tasks.processes.total[USAGE_CPU_TIME] = 0.5;
	scene->tasks.processes.total[USAGE_SYSTEM_TIME] = 0.2;
	pass_interval(scene, 1, 0, 500);
	assert_rows(scene, 1, 0.2, 0.3);
	assert_near(tally_sum(&profile_thread(scene->whole, OTHER_THREADS_ID)->tally, Q_CPU_TIME), 0.5, 1e-9);
}

#define scene_test(test) cmocka_unit_test_setup_teardown(test, set_up, tear_down)

static void an_end_that_only_stops_have_seen_has_an_error(void **state)
{
	struct scene *scene = *state;
	struct profile *interval = profile_create();

	interval->run.frequency = 50;
	scene->samples.some_from_stops = true;
	scene->task->ended = true;
	scene->task->sampled_since_reading = 0.05;
	scene->task->latest.run = scene->tasks.processes.total[USAGE_CPU_TIME] = 1;
	cpu_time_report(&scene->cpu_time, &scene->tasks, &scene->samples, interval);
	assert_near(profile_value(interval, &interval->total, Q_CPU_TIME).error, 0.05, 1e-9);
	profile_destroy(interval);
}

/* A moment of it may come just as each of them is sampled. */
static void a_function_of_brief_threads_may_be_off_by_a_period_in_each(void **state)
{
	struct scene *scene = *state;
	struct record sample = {.pid = TID, .sample = {.period = PERIOD * 1e9}};

	for (int i = 0; i < 3 * 100; i++) {
		sample.tid = TID + 1 + i / 3;
		samples_add(&scene->samples, scene->spaces, &(struct own_code){0}, &sample);
	}
	brief_threads_bound_bias(&scene->samples, &scene->tasks, PERIOD);
	MAP_FOR_EACH (struct thread_samples, thread, &scene->samples.by_tid)
		if (thread->tid)
			samples_disown(&scene->samples, thread);
	pass_interval(scene, 0, 0, 0);
	const struct tally *row = &profile_function(scene->whole, SYMBOL_UNKNOWN, SYMBOL_UNKNOWN)->tally;
	assert_near(tally_sum(row, Q_CPU_TIME), 300 * PERIOD, 1e-6);
	assert_near(profile_value(scene->whole, row, Q_CPU_TIME).error, 100 * PERIOD, 1e-6);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		scene_test(what_samples_do_not_cover_has_its_own_rows),
		scene_test(a_function_of_brief_threads_may_be_off_by_a_period_in_each),
		scene_test(an_end_that_only_stops_have_seen_has_an_error),
		scene_test(a_functions_error_allows_for_the_time_that_had_no_samples),
		scene_test(samples_never_exceed_the_kernels_time),
		scene_test(a_thread_that_runs_less_than_a_period_keeps_its_samples),
		scene_test(a_late_tick_of_system_time_takes_nothing_that_was_sampled),
		scene_test(time_of_threads_never_seen_stays_in_the_total),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
