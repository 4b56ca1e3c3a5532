/* Speeds from a program's own counters, and the words that only look like counters. */
#include "tests/unit/estimate/made_up.h"

/* Its counter takes one step in 1000 instructions, but in bursts that only every other trace meets. */
static void add_paced_traces(struct scene *scene, const struct counter_move *other)
{
	struct stretch paced = {first, STRETCH_PACED, .time = 0.5, .span = SPAN, .clock_hz = CLOCK};
	const struct part part = part_of(scene, SLOW, 1, 1);

	for (int i = 0; i < 60; i++) {
		paced.move_count = 0;
		paced.moves[paced.move_count++] = (struct counter_move){1, 2e9 / 1000, i % 2 ? 2.0 / 1000 : 0};
		if (other)
			paced.moves[paced.move_count++] = other[i % 2];
		add(scene, 1, paced, &part, 1);
	}
	sample(scene, first, SLOW, 1);
	end_interval(scene);
}

static void a_counter_that_moves_in_bursts_gives_the_true_speed(void **state)
{
	struct scene *scene = *state;

	add_paced_traces(scene, NULL);
	struct value total = known(of_total(scene->run, Q_INSTRUCTIONS));
	assert_within(total, 2e9, 1e-3);
	/* Each trace is off by its whole size: 1.96 / sqrt(60). */
	assert_true(total.error > 0.25 * 2e9);
}

static void a_moment_at_a_spin_lock_does_not_make_it_a_wait(void **state)
{
	struct scene *scene = *state;

	sample(scene, first, SLOW, SCENE_PERIOD)->spinning = true;
	add_paced_traces(scene, NULL);
	assert_within(of_total(scene->run, Q_INSTRUCTIONS), 2e9, 0.01);
}

static void a_word_that_goes_back_as_often_as_forward_is_no_counter(void **state)
{
	struct scene *scene = *state;

	add_paced_traces(scene, (const struct counter_move[]){{2, 9e6, 1e-3}, {2, -1, 1e-3}});
	assert_within(of_total(scene->run, Q_INSTRUCTIONS), 2e9, 1e-3);
}

static void nor_is_one_that_implies_several_times_the_modelled_speed(void **state)
{
	struct scene *scene = *state;
	const struct stretch paced = {first,	      STRETCH_PACED,	 .time = 0.5,
				      .span = SPAN,   .clock_hz = CLOCK, .moves = {{1, 7 * CLOCK / 1000, 1e-3}},
				      .move_count = 1};
	const struct part part = part_of(scene, SLOW, 1, 1);

	add(scene, 60, paced, &part, 1);
	sample(scene, first, SLOW, 1);
	end_interval(scene);
	assert_false(value_known(of_total(scene->run, Q_INSTRUCTIONS)));
}

static void nor_is_the_index_of_a_short_loop(void **state)
{
	struct scene *scene = *state;

	add_paced_traces(scene, (const struct counter_move[]){{2, 5e3, 1e-3}, {2, 5e3, 1e-3}});
	assert_within(of_total(scene->run, Q_INSTRUCTIONS), 2e9, 1e-3);
}

/* It implies a tenth of the speed, and its rate in traces scatters more. */
static void nor_is_one_that_a_steadier_counter_contradicts(void **state)
{
	struct scene *scene = *state;

	add_paced_traces(scene, (const struct counter_move[]){{2, 4e5, 0}, {2, 0.5, 2e-3}});
	assert_within(of_total(scene->run, Q_INSTRUCTIONS), 2e9, 1e-3);
}

static void a_steady_counter_may_start_again_in_two_readings_of_five(void **state)
{
	struct scene *scene = *state;
	struct stretch paced = {first, STRETCH_PACED, .time = 0.5, .span = SPAN, .clock_hz = CLOCK, .move_count = 1};
	const struct part part = part_of(scene, SLOW, 1, 1);

	for (int i = 0; i < 40; i++) {
		paced.moves[0] = (struct counter_move){1, i % 5 < 2 ? -1 : 2e9 / 1000, 1e-3};
		add(scene, 1, paced, &part, 1);
	}
	sample(scene, first, SLOW, 1);
	end_interval(scene);
	assert_within(of_total(scene->run, Q_INSTRUCTIONS), 2e9, 1e-3);
}

/* The real run has its leaps from row to row, and the traces, which agree closely, have none. */
static void a_pointer_that_outruns_the_models_gives_way_to_a_rougher_counter(void **state)
{
	struct scene *scene = *state;

	add_paced_traces(scene,
			 (const struct counter_move[]){{2, 7 * CLOCK / 1000, 1e-3}, {2, 7 * CLOCK / 1000, 1e-3}});
	assert_within(of_total(scene->run, Q_INSTRUCTIONS), 2e9, 1e-3);
}

/* The first traces, before any counter is known, meet a branch predictor that has learnt nothing. */
static void cold_models_do_not_make_the_start_of_a_run_seem_slow(void **state)
{
	struct scene *scene = *state;
	struct part cold = part_of(scene, SLOW, 1, 1);

	cold.measures[M_BRANCH_STALL] = cold.measures[M_BUSY_CYCLES];
	add(scene, 30, (struct stretch){first, STRETCH_TRACE, .time = 0.5, .span = SPAN, .clock_hz = CLOCK}, &cold, 1);
	add_paced_traces(scene, NULL);
	/* At the speed that the models give them, they would take off a sixth. */
	assert_within(of_total(scene->run, Q_INSTRUCTIONS), 2e9, 0.03);
}

/* One step in a trace of a hundredth of the usual length is twenty times the true rate. */
static void a_very_short_trace_hardly_widens_the_error(void **state)
{
	struct scene *scene = *state;
	struct stretch paced = {first,		STRETCH_PACED,	   .time = 0.5,
				.span = SPAN,	.clock_hz = CLOCK, .moves = {{1, 2e9 / 4e5, 1 / 4e5}},
				.move_count = 1};
	const struct part whole = part_of(scene, SLOW, 1, 1), brief = part_of(scene, SLOW, 0.01, 1);

	add(scene, 10, paced, &whole, 1);
	paced.moves[0].per_instruction = 1 / brief.measures[M_INSTRUCTIONS];
	add(scene, 1, paced, &brief, 1);
	sample(scene, first, SLOW, 1);
	end_interval(scene);
	struct value total = known(of_total(scene->run, Q_INSTRUCTIONS));
	assert_within(total, 2e9 * 50.05 / 51, 1e-3);
	assert_true(total.error < 0.25 * 2e9);
}

static void many_readings_show_a_counter_that_often_starts_again(UNUSED_STATE)
{
	assert_false(keeps_its_direction(8, 3));
	assert_true(keeps_its_direction(80, 30));
	assert_false(keeps_its_direction(800, 600));
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		in_a_scene(a_counter_that_moves_in_bursts_gives_the_true_speed),
		in_a_scene(a_moment_at_a_spin_lock_does_not_make_it_a_wait),
		in_a_scene(a_word_that_goes_back_as_often_as_forward_is_no_counter),
		in_a_scene(nor_is_one_that_implies_several_times_the_modelled_speed),
		in_a_scene(nor_is_the_index_of_a_short_loop),
		in_a_scene(nor_is_one_that_a_steadier_counter_contradicts),
		in_a_scene(a_steady_counter_may_start_again_in_two_readings_of_five),
		in_a_scene(a_pointer_that_outruns_the_models_gives_way_to_a_rougher_counter),
		in_a_scene(cold_models_do_not_make_the_start_of_a_run_seem_slow),
		in_a_scene(a_very_short_trace_hardly_widens_the_error),
		cmocka_unit_test(many_readings_show_a_counter_that_often_starts_again),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
