/* How stretches and samples become counts and their errors. */
#include "tests/unit/estimate/made_up.h"

#include <stdlib.h>

static void windows_that_fail_in_one_function_do_not_bias_the_sum(void **state)
{
	struct scene *scene = *state;

	add_windows(scene, first, 20, FAST, 1);
	add_windows(scene, first, 2, SLOW, 1);
	sample(scene, first, FAST, 0.25);
	sample(scene, first, SLOW, 0.75);
	end_interval(scene);
	assert_within(of_total(scene->run, Q_INSTRUCTIONS), 0.25 * 9e9 + 0.75 * 2e9, 1e-5);
	assert_within(of_function(scene->run, SLOW, Q_INSTRUCTIONS), 0.75 * 2e9, 1e-5);
	assert_within(of_function(scene->run, SLOW, Q_CYCLES), 0.75 * CLOCK, 1e-9);
	assert_within(of_total(scene->run, Q_REPLAYED_TIME), 1, 1e-9);
	assert_near(known(of_function(scene->run, SLOW, Q_FLOPS)).number, 0, 0);
}

/* Half a second in a function, with so many probes that got a speed by induction and so many that got none. */
static void probe_by_induction(struct scene *scene, int function, int timed, int untimed)
{
	const struct part part = part_of(scene, function, 1, 1);
	struct stretch stretch = window_of(scene, first);

	stretch.kind = STRETCH_INDUCED;
	add(scene, timed, stretch, &part, 1);
	stretch.kind = STRETCH_TRACE;
	add(scene, untimed, stretch, &part, 1);
	sample(scene, first, function, 0.5);
}

static void a_rare_speed_by_induction_is_not_believed(void **state)
{
	struct scene *scene = *state;

	probe_by_induction(scene, FAST, 3, 40);
	probe_by_induction(scene, SLOW, 20, 40);
	end_interval(scene);
	assert_false(value_known(of_function(scene->run, FAST, Q_INSTRUCTIONS)));
	assert_within(of_function(scene->run, SLOW, Q_INSTRUCTIONS), 0.5 * 2e9, 1e-5);
}

static void a_lone_speed_by_induction_waits_for_a_second(void **state)
{
	struct scene *scene = *state;

	probe_by_induction(scene, FAST, 1, 3);
	probe_by_induction(scene, SLOW, 2, 3);
	end_interval(scene);
	assert_false(value_known(of_function(scene->run, FAST, Q_INSTRUCTIONS)));
	assert_true(value_known(of_function(scene->run, SLOW, Q_INSTRUCTIONS)));
}

static void and_so_does_a_lone_window(void **state)
{
	struct scene *scene = *state;

	add_windows(scene, first, 1, FAST, 1);
	probe_by_induction(scene, FAST, 0, 3);
	end_interval(scene);
	assert_false(value_known(of_function(scene->run, FAST, Q_INSTRUCTIONS)));
}

static void functions_that_alternate_within_a_window_keep_their_own_counts(void **state)
{
	struct scene *scene = *state;
	const struct part parts[] = {part_of(scene, FAST, 0.3, 1), part_of(scene, SLOW, 0.7, 1)};

	add(scene, 10, window_of(scene, first), parts, COUNT_OF(parts));
	sample(scene, first, FAST, 0.3);
	sample(scene, first, SLOW, 0.7);
	end_interval(scene);
	assert_within(of_function(scene->run, FAST, Q_FLOPS), 0.3 * 18e9, 0.1);
	assert_within(of_function(scene->run, SLOW, Q_INSTRUCTIONS), 0.7 * 2e9, 0.05);
}

static void time_with_no_stretch_is_unknown_and_is_settled_when_one_comes(void **state)
{
	struct scene *scene = *state;

	add_windows(scene, first, 5, FAST, 1);
	sample(scene, first, FAST, 0.5);
	sample(scene, first, SLOW, 0.5);
	end_interval(scene);
	assert_false(value_known(of_function(scene->run, SLOW, Q_INSTRUCTIONS)));
	assert_within(of_total(scene->run, Q_REPLAYED_TIME), 0.5, 1e-9);

	add_windows(scene, first, 1, SLOW, 1);
	sample(scene, first, SLOW, 1);
	end_interval(scene);
	assert_within(of_total(scene->run, Q_REPLAYED_TIME), 2, 1e-9);
	assert_within(of_total(scene->run, Q_INSTRUCTIONS), 0.5 * 9e9 + 1.5 * 2e9, 1e-5);
	assert_within(of_function(scene->latest, SLOW, Q_INSTRUCTIONS), 2e9, 1e-5);
}

static void traces_give_the_mix_but_no_speed(void **state)
{
	struct scene *scene = *state;
	struct stretch trace = {first, STRETCH_TRACE, .time = 0.5, .span = SPAN, .clock_hz = CLOCK};
	const struct part part = part_of(scene, FAST, 1, 1);

	add(scene, 5, trace, &part, 1);
	for (int i = 0; i < 4; i++) {
		sample(scene, first, FAST, 1);
		end_interval(scene);
	}
	assert_within(metric_value(METRIC_AVG_VECTOR_LENGTH, scene->run, &scene->run->total), 4, 1e-5);
	assert_false(value_known(of_total(scene->run, Q_FLOPS)));
	assert_false(value_known(metric_value(METRIC_CPI, scene->run, &scene->run->total)));
	assert_near(known(of_total(scene->run, Q_REPLAYED_TIME)).number, 0, 0);
}

static void two_windows_among_many_traces_are_not_called_the_whole_run(void **state)
{
	struct scene *scene = *state;
	struct stretch trace = {first, STRETCH_TRACE, .time = 0.5, .span = SPAN, .clock_hz = CLOCK};
	const struct part part = part_of(scene, FAST, 1, 1);

	add(scene, 38, trace, &part, 1);
	add_windows(scene, first, 2, FAST, 1);
	sample(scene, first, FAST, 1);
	end_interval(scene);
	assert_within(of_total(scene->run, Q_REPLAYED_TIME), 2.0 / 40, 1e-5);
}

/* The models give one loop a hundred times the cycles that it takes, and all else the right number. */
static void one_loop_that_hides_its_misses_does_not_speed_up_the_guesses(void **state)
{
	struct scene *scene = *state;
	const struct stretch trace = {first, STRETCH_TRACE, .time = 0.5, .span = SPAN, .clock_hz = CLOCK};
	struct part part = part_of(scene, SLOW, 1, 1), hiding = part;

	part.measures[M_LIKELY_STALL] = WINDOW * CLOCK - part.measures[M_BUSY_CYCLES];
	hiding.measures[M_LIKELY_STALL] = 100 * WINDOW * CLOCK;
	add(scene, 29, window_of(scene, first), &part, 1);
	add(scene, 1, window_of(scene, first), &hiding, 1);
	add(scene, 120, trace, &part, 1);
	sample(scene, first, SLOW, 1);
	end_interval(scene);
	struct value total = known(of_total(scene->run, Q_INSTRUCTIONS));
	assert_within(total, 2e9, 0.1);
	assert_within(total, 2e9, total.error / 2e9);
}

/* The timed function runs twenty times as fast as its models say. The other can issue four instructions a cycle. */
static void a_guessed_speed_is_one_that_the_processor_could_reach(void **state)
{
	struct scene *scene = *state;
	const struct stretch trace = {first, STRETCH_TRACE, .time = 0.5, .span = SPAN, .clock_hz = CLOCK};
	struct part timed = part_of(scene, FAST, 1, 1), guessed = part_of(scene, SLOW, 1, 1);

	timed.measures[M_LIKELY_STALL] = 20 * WINDOW * CLOCK;
	add(scene, 8, window_of(scene, first), &timed, 1);
	add(scene, 2, trace, &guessed, 1);
	for (int i = 0; i < 4; i++) {
		sample(scene, first, FAST, 0.8);
		sample(scene, first, SLOW, 0.2);
		end_interval(scene);
	}
	assert_within(of_total(scene->run, Q_INSTRUCTIONS), 4 * (0.8 * 9e9 + 0.2 * 4 * CLOCK), 0.01);
}

static void guesses_from_the_same_few_windows_do_not_average_out(void **state)
{
	struct scene *scene = *state;
	const struct stretch trace = {first, STRETCH_TRACE, .time = 0.5, .span = SPAN / 10, .clock_hz = CLOCK};
	struct stretch window = window_of(scene, first);
	struct part parts[25];
	const size_t count = COUNT_OF(parts);

	for (size_t i = 0; i < count; i++) {
		const char name[] = {'a' + i, 0};

		parts[i] = part_of(scene, SLOW, 1.0 / (double)count, 1);
		parts[i].symbol = sample(scene, first, SLOW, 1.0 / (double)count)->symbol = scene_symbol(scene, name);
	}
	window.span = trace.span;
	for (int i = 0; i < 4; i++) {
		window.seconds = WINDOW * exp(i % 2 ? 0.5 : -0.5);
		add(scene, 1, window, parts, count);
	}
	add(scene, 76, trace, parts, count);
	end_interval(scene);
	struct value total = known(of_total(scene->run, Q_INSTRUCTIONS));
	/* Four windows that scatter by a half leave their mean unsure by 1.96 * 0.5 / 2, and four fifths is guessed. */
	assert_true(total.error > 0.8 * 0.49 * total.number);
}

static void a_ratio_of_two_counts_does_not_share_the_error_of_their_speed(void **state)
{
	struct scene *scene = *state;

	add_windows(scene, first, 3, FAST, 0.5);
	add_windows(scene, first, 3, FAST, 1.5);
	sample(scene, first, FAST, 1);
	end_interval(scene);
	struct value length = metric_value(METRIC_AVG_VECTOR_LENGTH, scene->run, &scene->run->total);
	assert_within(length, 4, 1e-5);
	assert_true(length.error < 0.05 * 4);
	assert_true(known(of_total(scene->run, Q_VECTOR_ELEMENTS)).error > 0.3 * 18e9);
}

static void a_glimpse_of_a_function_does_not_stand_for_a_phase_of_it(void **state)
{
	struct scene *scene = *state;
	const struct part parts[] = {part_of(scene, FAST, 0.999, 1), part_of(scene, RARE, 0.001, 1)};

	add(scene, 30, window_of(scene, first), parts, COUNT_OF(parts));
	sample(scene, first, RARE, 1);
	end_interval(scene);
	assert_false(value_known(of_total(scene->run, Q_INSTRUCTIONS)));

	add_windows(scene, first, 5, RARE, 1);
	sample(scene, first, RARE, 1);
	end_interval(scene);
	assert_within(of_function(scene->run, RARE, Q_INSTRUCTIONS), 2 * 3e9, 0.05);
}

static void a_function_that_few_windows_meet_is_not_taken_to_be_slow(void **state)
{
	struct scene *scene = *state;
	const struct part parts[] = {part_of(scene, SLOW, 0.95, 1), part_of(scene, RARE, 0.05, 1)};

	add_windows(scene, first, 30, SLOW, 1);
	add(scene, 1, window_of(scene, first), parts, COUNT_OF(parts));
	sample(scene, first, SLOW, 0.98);
	sample(scene, first, RARE, 0.02);
	end_interval(scene);
	struct value rare = profile_reading(scene->run, scene_function(scene->run, "rare"), Q_INSTRUCTIONS).value;
	assert_within(rare, 0.02 * 3e9, 0.6);
}

/* A phase with a sixth of the windows. Whatever time the two take, they run the same number of instructions. */
static double ratio_of_a_pair(struct scene *scene, double slow_share, float modelled_stall)
{
	struct part pair[] = {part_of(scene, FAST, 0.5, 1), part_of(scene, SLOW, 0.5, 4.5)};

	pair[1].measures[M_LIKELY_STALL] = modelled_stall * pair[1].measures[M_BUSY_CYCLES];
	add(scene, 8, window_of(scene, first), pair, COUNT_OF(pair));
	add_windows(scene, first, 40, RARE, 1);
	sample(scene, first, FAST, 1 - slow_share);
	sample(scene, first, SLOW, slow_share);
	sample(scene, first, RARE, 5);
	end_interval(scene);
	return known(of_function(scene->run, FAST, Q_INSTRUCTIONS)).number /
	       known(of_function(scene->run, SLOW, Q_INSTRUCTIONS)).number;
}

static void samples_divide_the_time_of_functions_that_always_run_together(void **state)
{
	assert_near(ratio_of_a_pair(*state, 0.65, 0), 1, 0.1);
}

static void stalls_that_a_window_has_no_room_for_take_no_time_from_others(void **state)
{
	assert_near(ratio_of_a_pair(*state, 0.5, 50), 1, 0.1);
}

/* The samples say that it takes almost no time, and the window that it ran half of the instructions. */
static void no_function_runs_faster_than_a_processor_can(void **state)
{
	struct scene *scene = *state;
	const struct part parts[] = {part_of(scene, FAST, 0.5, 1), part_of(scene, SLOW, 1, 2.25)};

	add(scene, 30, window_of(scene, first), parts, COUNT_OF(parts));
	sample(scene, first, FAST, 0.01);
	sample(scene, first, SLOW, 0.99);
	end_interval(scene);
	const struct tally *fast = scene_function(scene->run, "fast");
	assert_true(tally_find(fast, Q_INSTRUCTIONS)->sum <=
		    1.001 * MOST_INSTRUCTIONS_PER_CYCLE * tally_find(fast, Q_CYCLES)->sum);
}

static void a_thread_waits_for_a_window_of_its_own_before_it_borrows(void **state)
{
	struct scene *scene = *state;

	add_windows(scene, first, 10, FAST, 1);
	sample(scene, first, FAST, 1);
	sample(scene, second, FAST, 1);
	end_interval(scene);
	assert_false(value_known(of_thread(scene->latest, second, Q_INSTRUCTIONS)));

	add_windows(scene, first, 10, FAST, 1);
	add_windows(scene, second, 10, FAST, 0.01);
	sample(scene, first, FAST, 1);
	sample(scene, second, FAST, 1);
	end_interval(scene);
	assert_within(of_thread(scene->run, first, Q_INSTRUCTIONS), 2 * 9e9, 1e-3);
	assert_within(of_thread(scene->run, second, Q_INSTRUCTIONS), 2 * 9e7, 1e-3);
}

static void and_so_does_a_run_that_cannot_be_revised(void **state)
{
	struct scene *scene = *state;

	scene->revising = REVISE_NEVER;
	a_thread_waits_for_a_window_of_its_own_before_it_borrows(state);
}

static void a_thread_that_is_never_probed_shares_the_evidence_of_others(void **state)
{
	struct scene *scene = *state;

	for (int i = 0; i < 4; i++) {
		add_windows(scene, first, 10, FAST, 1);
		sample(scene, first, FAST, 1);
		sample(scene, second, FAST, 1);
		end_interval(scene);
	}
	struct value borrowed = of_thread(scene->run, second, Q_INSTRUCTIONS);
	assert_within(borrowed, 4 * 9e9, 1e-5);
	assert_true(borrowed.error > known(of_thread(scene->run, first, Q_INSTRUCTIONS)).error);
}

static void a_change_of_speed_is_followed_at_once(void **state)
{
	struct scene *scene = *state;

	add_windows(scene, first, 100, FAST, 1);
	sample(scene, first, FAST, 1);
	end_interval(scene);
	add_windows(scene, first, 2, FAST, 0.01);
	sample(scene, first, FAST, 1);
	end_interval(scene);
	assert_within(of_total(scene->latest, Q_INSTRUCTIONS), 9e7, 1e-3);
}

static void many_windows_of_a_short_time_stand_only_for_that_time(void **state)
{
	struct scene *scene = *state;
	struct stretch brief = window_of(scene, first);
	const struct part part = part_of(scene, FAST, 1, 1);

	brief.span = 0.005;
	add(scene, 100, brief, &part, 1);
	add_windows(scene, first, 5, FAST, 0.5);
	sample(scene, first, FAST, 1);
	end_interval(scene);
	assert_within(of_total(scene->run, Q_INSTRUCTIONS), 0.75 * 9e9, 1e-5);
}

static void waiting_is_not_taken_for_work(void **state)
{
	struct scene *scene = *state;

	add_windows(scene, first, 5, FAST, 1);
	sample(scene, first, FAST, 1);
	sample(scene, second, SLOW, 1)->spinning = true;
	end_interval(scene);
	assert_within(of_total(scene->run, Q_FLOPS), 18e9, 1e-5);
	assert_true(value_known(of_thread(scene->run, second, Q_FLOPS)));
	assert_false(value_known(of_thread(scene->run, second, Q_INSTRUCTIONS)));
}

static double relative_error(const struct scene *scene)
{
	struct value total = known(of_total(scene->run, Q_INSTRUCTIONS));

	return total.error / total.number;
}

static void using_windows_again_does_not_shrink_their_error(void **state)
{
	struct scene *scene = *state;
	/* Four values 20% from their mean: s^2 / n = 0.04 * 4/3 / 4. */
	const double by_arithmetic = Z_95 * sqrt(0.04 / 3);

	for (int i = 0; i < 4; i++)
		add_windows(scene, first, 1, FAST, i % 2 ? 1.2 : 0.8);
	for (int i = 0; i < 10; i++) {
		sample(scene, first, FAST, 1);
		sample(scene, second, FAST, 1);
		end_interval(scene);
	}
	assert_true(relative_error(scene) > by_arithmetic);
}

static void stated_intervals_hold_the_truth(void **state)
{
	const int runs = 300, seconds = 5;
	unsigned short random[3] = {1, 2, 3};
	struct scene *scene = *state;
	int held = 0;
	double errors = 0;

	for (int run = 0; run < runs; run++) {
		for (int interval = 0; interval < seconds; interval++) {
			for (int i = 0; i < 6; i++)
				add_windows(scene, first, 1, erand48(random) < 0.5 ? FAST : SLOW,
					    0.4 + 1.2 * erand48(random));
			sample(scene, first, FAST, 0.5);
			sample(scene, first, SLOW, 0.5);
			end_interval(scene);
		}
		struct value total = known(of_total(scene->run, Q_INSTRUCTIONS));
		held += fabs(total.number - seconds * 5.5e9) <= total.error;
		errors += relative_error(scene);
		scene_deinit(scene);
		scene_init(scene, SCENE_PERIOD);
	}
	assert_in_range(held, 0.9 * runs, runs);
	assert_true(errors / runs < 0.3);
}

/* Each argument is a share of the time. */
static void run_with_stalls(struct scene *scene, double busy, double misses, double branches, double after_misses)
{
	const double cycles = WINDOW * CLOCK;
	const struct part part = {scene_symbol(scene, names[FAST]),
				  {[M_INSTRUCTIONS] = 1e6,
				   [M_BUSY_CYCLES] = busy * cycles,
				   [M_L1D_STALL] = misses * cycles,
				   [M_LIKELY_STALL] = misses * cycles / 10,
				   [M_BRANCH_STALL] = branches * cycles}};

	add(scene, 1, window_of(scene, first), &part, 1);
	sample(scene, first, FAST, after_misses)->may_be_stalled = true;
	sample(scene, first, FAST, 1 - after_misses);
	end_interval(scene);
}

static void miss_time_is_the_least_of_three_bounds(void **state)
{
	struct scene *scene = *state;

	run_with_stalls(scene, 0.4, 50, 0, 0.9);
	assert_near(known(of_total(scene->latest, Q_L1D_MISS_TIME)).number, 0.6, 1e-5);
	run_with_stalls(scene, 0.4, 0.2, 0, 0.9);
	assert_near(known(of_total(scene->latest, Q_L1D_MISS_TIME)).number, 0.2, 1e-5);
	run_with_stalls(scene, 0.4, 50, 0, 0.1);
	assert_near(known(of_total(scene->latest, Q_L1D_MISS_TIME)).number, 0.1, 1.01 * SCENE_PERIOD);
}

static void time_lost_to_branches_is_not_miss_time(void **state)
{
	struct scene *scene = *state;

	/* The 0.9 that is lost goes by the squares of the likely stalls, 0.8 and 0.1. */
	run_with_stalls(scene, 0.1, 1, 0.8, 1);
	assert_near(known(of_total(scene->run, Q_BRANCH_MISS_TIME)).number, 0.9 * 64 / 65, 1e-5);
	assert_near(known(of_total(scene->run, Q_L1D_MISS_TIME)).number, 0.9 / 65, 1e-5);
}

static void narrow_errors_ask_for_little_more_until_another_function_is_hot(void **state)
{
	struct scene *scene = *state;

	add_windows(scene, first, 50, FAST, 1);
	sample(scene, first, FAST, 1);
	end_interval(scene);
	assert_true(scene->estimator.need < 0.2);
	sample(scene, second, RARE, 0.05);
	end_interval(scene);
	assert_near(scene->estimator.need, 1, 0);
}

static void old_stretches_and_idle_threads_are_forgotten(void **state)
{
	struct scene *scene = *state;

	add_windows(scene, first, 1, SLOW, 1);
	add_windows(scene, first, KEPT_STRETCHES, FAST, 1);
	end_interval(scene);
	assert_null(evidence_function(&scene->estimator.evidence, scene_symbol(scene, "slow")));
	sample(scene, second, SLOW, 1);
	for (int i = 0; i < 20; i++)
		end_interval(scene);
	assert_int_equal(map_count(&scene->estimator.ledgers), 0);
}

static void an_untimed_trace_that_waits_for_memory_is_not_taken_for_the_fast_threads(void **state)
{
	struct scene *scene = *state;
	struct part waiting = part_of(scene, FAST, 1, 0.005);
	struct stretch trace = window_of(scene, second);

	waiting.measures[M_LIKELY_STALL] = 199 * waiting.measures[M_BUSY_CYCLES];
	add_windows(scene, first, 10, FAST, 1);
	add(scene, 10, trace, &waiting, 1);
	trace.kind = STRETCH_TRACE;
	add(scene, 2, trace, &waiting, 1);
	sample(scene, first, FAST, 1);
	sample(scene, second, FAST, 1);
	end_interval(scene);
	assert_within(of_thread(scene->run, second, Q_INSTRUCTIONS), 9e9 * 0.005, 0.03);
}

/* As when a wait ends at once, on memory that has since changed. */
static void a_trace_of_a_few_instructions_does_not_set_the_speed(void **state)
{
	struct scene *scene = *state;
	struct part polling = part_of(scene, SLOW, 1, 1), leaving = part_of(scene, SLOW, 1e-5, 1);
	struct stretch trace = window_of(scene, first);

	polling.measures[M_BUSY_CYCLES] = WINDOW * CLOCK;
	leaving.measures[M_BUSY_CYCLES] = 1e-5 * WINDOW * CLOCK / 10;
	add(scene, 4, trace, &polling, 1);
	trace.kind = STRETCH_TRACE;
	add(scene, 1, trace, &leaving, 1);
	sample(scene, first, SLOW, 1);
	end_interval(scene);
	assert_within(of_total(scene->run, Q_INSTRUCTIONS), 2e9, 0.01);
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		in_a_scene(windows_that_fail_in_one_function_do_not_bias_the_sum),
		in_a_scene(a_rare_speed_by_induction_is_not_believed),
		in_a_scene(a_lone_speed_by_induction_waits_for_a_second),
		in_a_scene(and_so_does_a_lone_window),
		in_a_scene(functions_that_alternate_within_a_window_keep_their_own_counts),
		in_a_scene(time_with_no_stretch_is_unknown_and_is_settled_when_one_comes),
		in_a_scene(traces_give_the_mix_but_no_speed),
		in_a_scene(two_windows_among_many_traces_are_not_called_the_whole_run),
		in_a_scene(one_loop_that_hides_its_misses_does_not_speed_up_the_guesses),
		in_a_scene(a_guessed_speed_is_one_that_the_processor_could_reach),
		in_a_scene(guesses_from_the_same_few_windows_do_not_average_out),
		in_a_scene(a_ratio_of_two_counts_does_not_share_the_error_of_their_speed),
		in_a_scene(a_glimpse_of_a_function_does_not_stand_for_a_phase_of_it),
		in_a_scene(a_function_that_few_windows_meet_is_not_taken_to_be_slow),
		in_a_scene(samples_divide_the_time_of_functions_that_always_run_together),
		in_a_scene(stalls_that_a_window_has_no_room_for_take_no_time_from_others),
		in_a_scene(no_function_runs_faster_than_a_processor_can),
		in_a_scene(a_thread_waits_for_a_window_of_its_own_before_it_borrows),
		in_a_scene(and_so_does_a_run_that_cannot_be_revised),
		in_a_scene(a_thread_that_is_never_probed_shares_the_evidence_of_others),
		in_a_scene(a_change_of_speed_is_followed_at_once),
		in_a_scene(many_windows_of_a_short_time_stand_only_for_that_time),
		in_a_scene(waiting_is_not_taken_for_work),
		in_a_scene(using_windows_again_does_not_shrink_their_error),
		in_a_scene(stated_intervals_hold_the_truth),
		in_a_scene(miss_time_is_the_least_of_three_bounds),
		in_a_scene(time_lost_to_branches_is_not_miss_time),
		in_a_scene(narrow_errors_ask_for_little_more_until_another_function_is_hot),
		in_a_scene(old_stretches_and_idle_threads_are_forgotten),
		in_a_scene(an_untimed_trace_that_waits_for_memory_is_not_taken_for_the_fast_threads),
		in_a_scene(a_trace_of_a_few_instructions_does_not_set_the_speed),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
