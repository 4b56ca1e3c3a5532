/* Made-up windows and samples of a program whose rates are chosen, so that the true counts are products. */
#include "collectors/replay/estimator.h"
#include "model/merge.h"
#include "tests/unit/unit.h"

#include <stdlib.h>

#define CLOCK 3e9
#define WINDOW 1e-3
#define FREQUENCY 500

/* A function's address is its number here. */
enum { FAST, SLOW, RARE, FUNCTION_COUNT };
static const struct symbol symbols[FUNCTION_COUNT] = {{"fast", "m"}, {"slow", "m"}, {"rare", "m"}};
static const double instruction_rates[FUNCTION_COUNT] = {9e9, 2e9, 3e9};
static const struct thread_id first = {10, 10, 0}, second = {10, 11, 0};

struct scene {
	struct estimator estimator;
	struct profile *run, *latest;
	double now, span;
	ARRAY(struct sampled_time) times;
};

static struct location locate(void *context, pid_t pid, uint64_t address)
{
	(void)context, (void)pid;
	return (struct location){.symbol = &symbols[address >> 12], .into_function = address & 0xfff};
}

static void scene_init(struct scene *scene)
{
	*scene = (struct scene){.run = profile_create(), .now = 100, .span = 0.1};
	estimator_init(&scene->estimator, &(struct replay_options){5, FREQUENCY});
}

static void scene_deinit(struct scene *scene)
{
	estimator_deinit(&scene->estimator);
	profile_destroy(scene->run);
	profile_destroy(scene->latest);
	free(scene->times.items);
}

static struct piece piece_of(int function, double share, double speed)
{
	double instructions = instruction_rates[function] * speed * share * WINDOW;

	return (struct piece){
		.address = (uint64_t)function << 12,
		.measures = {[M_INSTRUCTIONS] = instructions, [M_FLOPS] = function == FAST ? 2 * instructions : 0},
		.busy_cycles = instructions / 4};
}

static void add_pieces(struct scene *scene, struct thread_id thread, const struct piece *pieces, size_t count)
{
	const struct attempt attempt = {.thread = thread,
					.time = scene->now + 0.5,
					.seconds = WINDOW,
					.span = scene->span,
					.faithfulness = 1,
					.clock_hz = CLOCK};

	evidence_add(&scene->estimator.evidence, &attempt, 0, pieces, count, (struct locator){.locate = locate});
}

static void add_windows(struct scene *scene, struct thread_id thread, int count, int function, double speed)
{
	const struct piece piece = piece_of(function, 1, speed);

	while (count--)
		add_pieces(scene, thread, &piece, 1);
}

static void sample_at(struct scene *scene, struct thread_id thread, uint64_t address, double seconds)
{
	*ARRAY_PUSH(scene->times) = (struct sampled_time){
		.thread = thread, .address = address, .symbol = &symbols[address >> 12], .seconds = seconds};
}

static void sample(struct scene *scene, struct thread_id thread, int function, double seconds)
{
	sample_at(scene, thread, (uint64_t)function << 12, seconds);
}

static void end_interval(struct scene *scene)
{
	profile_destroy(scene->latest);
	scene->latest = profile_create();
	ARRAY_FOR_EACH (time, scene->times) {
		struct thread *thread = profile_thread(scene->latest, time->thread);
		struct function *function = profile_function(scene->latest, time->symbol->name, "m");

		time->site = function_site(function, profile_module(scene->latest, "m", ""), time->address);
		profile_add_to_thread(scene->latest, thread, Q_USER_TIME, amount_from_os(time->seconds));
		cell_add(thread_cell(thread, function), Q_USER_TIME, amount_from_os(time->seconds));
	}
	scene->now += 1;
	estimator_report(&scene->estimator, scene->times.items, scene->times.count, scene->now, scene->latest);
	profile_append(scene->run, scene->latest);
	scene->times.count = 0;
}

static struct value of_function(struct profile *profile, int function, enum quantity quantity)
{
	return profile_value(profile, &profile_function(profile, symbols[function].name, "m")->tally, quantity);
}

static struct value of_thread(struct profile *profile, struct thread_id thread, enum quantity quantity)
{
	return profile_value(profile, &profile_thread(profile, thread)->tally, quantity);
}

static struct value of_total(const struct profile *profile, enum quantity quantity)
{
	return profile_value(profile, &profile->total, quantity);
}

#define assert_within(value, truth, share) assert_near((value).number, truth, (truth) * (share))

static void windows_that_fail_in_one_function_do_not_bias_the_sum(void **state)
{
	struct scene scene;

	(void)state;
	scene_init(&scene);
	add_windows(&scene, first, 20, FAST, 1);
	add_windows(&scene, first, 2, SLOW, 1);
	sample(&scene, first, FAST, 0.25);
	sample(&scene, first, SLOW, 0.75);
	end_interval(&scene);
	assert_within(of_total(scene.run, Q_INSTRUCTIONS), 0.25 * 9e9 + 0.75 * 2e9, 1e-5);
	assert_within(of_function(scene.run, SLOW, Q_INSTRUCTIONS), 0.75 * 2e9, 1e-5);
	assert_within(of_function(scene.run, SLOW, Q_CYCLES), 0.75 * CLOCK, 1e-9);
	assert_within(of_total(scene.run, Q_REPLAYED_TIME), 1, 1e-9);
	assert_true(value_known(of_function(scene.run, SLOW, Q_FLOPS)));
	assert_near(of_function(scene.run, SLOW, Q_FLOPS).number, 0, 0);
	scene_deinit(&scene);
}

static void functions_that_alternate_within_a_window_keep_their_own_counts(void **state)
{
	const struct piece pieces[] = {piece_of(FAST, 0.3, 1), piece_of(SLOW, 0.7, 1)};
	struct scene scene;

	(void)state;
	scene_init(&scene);
	for (int i = 0; i < 10; i++)
		add_pieces(&scene, first, pieces, COUNT_OF(pieces));
	sample(&scene, first, FAST, 0.3);
	sample(&scene, first, SLOW, 0.7);
	end_interval(&scene);
	assert_within(of_function(scene.run, FAST, Q_FLOPS), 0.3 * 18e9, 0.001);
	assert_within(of_function(scene.run, SLOW, Q_INSTRUCTIONS), 0.7 * 2e9, 0.001);
	scene_deinit(&scene);
}

static void time_with_no_window_is_unknown_and_is_settled_when_one_comes(void **state)
{
	struct scene scene;

	(void)state;
	scene_init(&scene);
	add_windows(&scene, first, 5, FAST, 1);
	sample(&scene, first, FAST, 0.5);
	sample(&scene, first, SLOW, 0.5);
	end_interval(&scene);
	assert_false(value_known(of_function(scene.run, SLOW, Q_INSTRUCTIONS)));
	assert_within(of_total(scene.run, Q_REPLAYED_TIME), 0.5, 1e-9);

	add_windows(&scene, first, 1, SLOW, 1);
	sample(&scene, first, SLOW, 1);
	end_interval(&scene);
	assert_within(of_total(scene.run, Q_REPLAYED_TIME), 2, 1e-9);
	assert_within(of_total(scene.run, Q_INSTRUCTIONS), 0.5 * 9e9 + 1.5 * 2e9, 1e-5);
	assert_within(of_function(scene.latest, SLOW, Q_INSTRUCTIONS), 2e9, 1e-5);
	scene_deinit(&scene);
}

static void a_glimpse_of_a_function_does_not_stand_for_a_phase_of_it(void **state)
{
	const struct piece pieces[] = {piece_of(FAST, 0.999, 1), piece_of(RARE, 0.001, 1)};
	struct scene scene;

	(void)state;
	scene_init(&scene);
	for (int i = 0; i < 30; i++)
		add_pieces(&scene, first, pieces, COUNT_OF(pieces));
	sample(&scene, first, RARE, 1);
	end_interval(&scene);
	assert_false(value_known(of_total(scene.run, Q_FLOPS)));
	scene_deinit(&scene);
}

static void a_function_that_few_windows_meet_is_not_taken_to_be_slow(void **state)
{
	const struct piece pieces[] = {piece_of(SLOW, 0.95, 1), piece_of(RARE, 0.05, 1)};
	struct scene scene;

	(void)state;
	scene_init(&scene);
	add_windows(&scene, first, 30, SLOW, 1);
	add_pieces(&scene, first, pieces, COUNT_OF(pieces));
	sample(&scene, first, SLOW, 0.98);
	sample(&scene, first, RARE, 0.02);
	end_interval(&scene);
	struct value rare = of_function(scene.run, RARE, Q_INSTRUCTIONS);
	assert_true(rare.number > 0.02 * 3e9 / 4);
	assert_near(rare.number, 0.02 * 3e9, rare.error);
	scene_deinit(&scene);
}

static void a_thread_prefers_its_own_windows_and_borrows_with_more_doubt(void **state)
{
	struct scene scene;

	(void)state;
	scene_init(&scene);
	add_windows(&scene, first, 10, FAST, 1);
	sample(&scene, first, FAST, 1);
	sample(&scene, second, FAST, 1);
	end_interval(&scene);
	assert_within(of_thread(scene.run, second, Q_INSTRUCTIONS), 9e9, 1e-5);
	assert_true(of_thread(scene.run, second, Q_INSTRUCTIONS).error >
		    of_thread(scene.run, first, Q_INSTRUCTIONS).error);

	add_windows(&scene, second, 10, FAST, 0.5);
	sample(&scene, second, FAST, 1);
	end_interval(&scene);
	assert_within(of_thread(scene.latest, second, Q_INSTRUCTIONS), 4.5e9, 0.02);
	scene_deinit(&scene);
}

static void a_change_of_speed_is_followed_at_once(void **state)
{
	struct scene scene;

	(void)state;
	scene_init(&scene);
	scene.span = 0.01;
	add_windows(&scene, first, 100, FAST, 1);
	sample(&scene, first, FAST, 1);
	end_interval(&scene);
	scene.span = 0.25;
	add_windows(&scene, first, 4, FAST, 0.1);
	sample(&scene, first, FAST, 1);
	end_interval(&scene);
	assert_within(of_total(scene.latest, Q_INSTRUCTIONS), 0.9e9, 0.2);
	scene_deinit(&scene);
}

static void many_windows_of_a_short_stretch_stand_only_for_that_stretch(void **state)
{
	struct scene scene;

	(void)state;
	scene_init(&scene);
	scene.span = 0.005;
	add_windows(&scene, first, 100, FAST, 1);
	scene.span = 0.1;
	add_windows(&scene, first, 5, FAST, 0.5);
	sample(&scene, first, FAST, 1);
	end_interval(&scene);
	assert_within(of_total(scene.run, Q_INSTRUCTIONS), 0.75 * 9e9, 1e-5);
	scene_deinit(&scene);
}

static void waiting_is_not_taken_for_work_even_inside_a_working_function(void **state)
{
	struct scene scene;

	(void)state;
	scene_init(&scene);
	add_windows(&scene, first, 5, FAST, 1);
	estimator_mark_idle(&scene.estimator, second.pid, 200);
	sample(&scene, first, FAST, 1);
	sample_at(&scene, second, 200, 1);
	sample(&scene, second, SLOW, 1);
	scene.times.items[2].spinning = true;
	end_interval(&scene);
	assert_within(of_total(scene.run, Q_FLOPS), 18e9, 1e-5);
	assert_true(value_known(of_thread(scene.run, second, Q_FLOPS)));
	assert_false(value_known(of_thread(scene.run, second, Q_INSTRUCTIONS)));
	scene_deinit(&scene);
}

static double relative_variance(const struct tally *row)
{
	const struct amount *amount = tally_find(row, Q_INSTRUCTIONS);

	return amount->variance / (amount->sum * amount->sum);
}

static void using_windows_again_does_not_shrink_their_error(void **state)
{
	struct scene scene;

	(void)state;
	scene_init(&scene);
	add_windows(&scene, first, 2, FAST, 0.8);
	add_windows(&scene, first, 2, FAST, 1.2);
	sample(&scene, first, FAST, 1);
	end_interval(&scene);
	double once = relative_variance(&scene.run->total);
	/* Four values 20% from their mean: s^2 / n = 0.04 * 4/3 / 4. */
	assert_true(once > 0.04 / 3);
	for (int i = 0; i < 4; i++) {
		sample(&scene, first, FAST, 1);
		sample(&scene, second, FAST, 1);
		end_interval(&scene);
	}
	assert_near(relative_variance(&scene.run->total), once, once * 1e-3);
	assert_near(relative_variance(&profile_function(scene.run, "fast", "m")->tally), once, once * 1e-3);
	assert_near(relative_variance(&profile_thread(scene.run, second)->tally), once, once * 1e-3);
	scene_deinit(&scene);
}

static void stated_intervals_hold_the_truth(void **state)
{
	const int runs = 300, seconds = 5;
	unsigned short random[3] = {1, 2, 3};
	int held = 0;
	double errors = 0;

	(void)state;
	for (int run = 0; run < runs; run++) {
		struct scene scene;

		scene_init(&scene);
		for (int interval = 0; interval < seconds; interval++) {
			for (int i = 0; i < 6; i++)
				add_windows(&scene, first, 1, erand48(random) < 0.5 ? FAST : SLOW,
					    0.4 + 1.2 * erand48(random));
			sample(&scene, first, FAST, 0.5);
			sample(&scene, first, SLOW, 0.5);
			end_interval(&scene);
		}
		struct value total = of_total(scene.run, Q_INSTRUCTIONS);
		held += fabs(total.number - seconds * 5.5e9) <= total.error;
		errors += total.error / total.number;
		scene_deinit(&scene);
	}
	assert_in_range(held, 0.9 * runs, runs);
	assert_true(errors / runs < 0.3);
}

static double miss_share(double busy_share, double stall_share, double sampled_after_misses)
{
	const struct piece piece = {.measures = {[M_INSTRUCTIONS] = 1e6, [M_L1D_STALL] = stall_share * WINDOW * CLOCK},
				    .busy_cycles = busy_share * WINDOW * CLOCK,
				    .stall_map = 1};
	struct scene scene;

	scene_init(&scene);
	add_pieces(&scene, first, &piece, 1);
	sample_at(&scene, first, 4, sampled_after_misses);
	sample_at(&scene, first, 400, 1 - sampled_after_misses);
	end_interval(&scene);
	double share = of_total(scene.run, Q_L1D_MISS_TIME).number;
	/* All of it belongs to the sample that came after the miss. */
	assert_near(scene.times.items[0].site->miss_seconds, fmin(share, sampled_after_misses), 1e-9);
	assert_near(scene.times.items[1].site->miss_seconds, 0, 0);
	scene_deinit(&scene);
	return share;
}

static void miss_time_is_the_least_of_three_bounds(void **state)
{
	(void)state;
	assert_near(miss_share(0.4, 50, 0.9), 0.6, 1e-5);
	assert_near(miss_share(0.4, 0.2, 0.9), 0.2, 1e-5);
	assert_near(miss_share(0.4, 50, 0.1), 0.1, 1.01 / FREQUENCY);
}

static void only_a_jump_to_a_functions_entry_is_a_call(void **state)
{
	const struct piece pieces[] = {
		piece_of(FAST, 1, 1), {.measures[M_CALLS] = 5, .jumps = 2}, {.address = 16, .jumps = 100}};
	struct scene scene;

	(void)state;
	scene_init(&scene);
	add_pieces(&scene, first, pieces, COUNT_OF(pieces));
	sample(&scene, first, FAST, 1);
	end_interval(&scene);
	assert_within(of_function(scene.run, FAST, Q_CALLS), 7 / WINDOW, 1e-5);
	scene_deinit(&scene);
}

static void old_windows_and_idle_threads_are_forgotten(void **state)
{
	struct scene scene;

	(void)state;
	scene_init(&scene);
	add_windows(&scene, first, 1, SLOW, 1);
	add_windows(&scene, first, EVIDENCE_WINDOWS, FAST, 1);
	assert_null(evidence_function(&scene.estimator.evidence, &symbols[SLOW]));
	sample(&scene, second, SLOW, 1);
	for (int i = 0; i < 20; i++)
		end_interval(&scene);
	assert_int_equal(map_count(&scene.estimator.ledgers), 0);
	scene_deinit(&scene);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(windows_that_fail_in_one_function_do_not_bias_the_sum),
		cmocka_unit_test(functions_that_alternate_within_a_window_keep_their_own_counts),
		cmocka_unit_test(time_with_no_window_is_unknown_and_is_settled_when_one_comes),
		cmocka_unit_test(a_glimpse_of_a_function_does_not_stand_for_a_phase_of_it),
		cmocka_unit_test(a_function_that_few_windows_meet_is_not_taken_to_be_slow),
		cmocka_unit_test(a_thread_prefers_its_own_windows_and_borrows_with_more_doubt),
		cmocka_unit_test(a_change_of_speed_is_followed_at_once),
		cmocka_unit_test(many_windows_of_a_short_stretch_stand_only_for_that_stretch),
		cmocka_unit_test(waiting_is_not_taken_for_work_even_inside_a_working_function),
		cmocka_unit_test(using_windows_again_does_not_shrink_their_error),
		cmocka_unit_test(stated_intervals_hold_the_truth),
		cmocka_unit_test(miss_time_is_the_least_of_three_bounds),
		cmocka_unit_test(only_a_jump_to_a_functions_entry_is_a_call),
		cmocka_unit_test(old_windows_and_idle_threads_are_forgotten),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
