/* Figures that the screen itself sums or fits into a line. */
#include "tests/unit/ui/stage.h"

static void a_number_is_never_cut_short(void **state)
{
	struct stage *stage = *state;

	stage_run(stage, STAGE_PID, "app", "solve", 1);
	stage_end_interval(stage);
	for (int width = 20; width < 40; width++) {
		stage_resize(width, 24);
		assert_not_shown(stage, "pid 1…");
		assert_not_shown(stage, "pid 10…");
	}
	assert_shown(stage, "pid 100");
}

static void a_narrow_report_keeps_figures_beside_their_labels(void **state)
{
	struct stage *stage = *state;

	stage_run(stage, STAGE_PID, "app", "solve", 1);
	stage_end_interval(stage);
	stage_resize(60, 24);
	stage_press(stage, '7');
	assert_holds(stage_line_with(stage, "Real Time (sec)"), " 1.000000");
}

static void the_sums_of_waits_include_time_without_a_stack(void **state)
{
	struct stage *stage = *state;

	stage_run(stage, STAGE_PID, "app", "solve", 0.25);
	profile_note(stage->whole, NOTE_ON_WAITS, false, "No stacks.");
	stage_end_interval(stage);
	stage_press(stage, '9');
	assert_shown(stage, " blocked 0.75s");
}

static void add_mpi_threads(struct stage *stage, int number, int count, double seconds)
{
	struct rank *rank = profile_rank(stage->interval, (struct rank_id){0, number});

	tally_add(&rank->tally, Q_REAL_TIME, amount_from_os(1));
	for (int i = 0; i < count; i++) {
		struct thread *thread = stage_run(stage, STAGE_PID + 10 * number + i, "app", "solve", 1);

		thread->rank = rank;
		profile_add_to_thread(stage->interval, thread, Q_MPI_TIME, amount_from_os(seconds));
		tally_add(&rank->tally, Q_MPI_TIME, amount_from_os(seconds));
	}
}

/* Three threads with 0.4 s each cover between 0.4 s and the whole second. */
static void threads_that_overlap_in_mpi_do_not_outlast_their_rank(void **state)
{
	struct stage *stage = *state;

	add_mpi_threads(stage, 0, 1, 0.4);
	add_mpi_threads(stage, 1, 3, 0.4);
	stage_end_interval(stage);
	stage_press(stage, '5');
	assert_holds(stage_line_with(stage, " 40.0 "), " 0.60s ");
	assert_holds(stage_line_with(stage, "~70.0 "), "~0.30s ");
	assert_shown(stage, "Imbalance ~25%");
}

static void a_row_without_threads_has_no_split_of_their_time(void **state)
{
	struct stage *stage = *state;

	stage_run(stage, STAGE_PID, "app", "solve", 1);
	tally_add(&profile_region(stage->interval, "sweep")->tally, Q_CALLS, amount_from_os(3));
	stage_end_interval(stage);
	assert_shown(stage, "running 100%");
	stage_press(stage, '4');
	assert_shown(stage, "sweep");
	assert_not_shown(stage, "running -");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		stage_test(a_number_is_never_cut_short),
		stage_test(a_narrow_report_keeps_figures_beside_their_labels),
		stage_test(the_sums_of_waits_include_time_without_a_stack),
		stage_test(threads_that_overlap_in_mpi_do_not_outlast_their_rank),
		stage_test(a_row_without_threads_has_no_split_of_their_time),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
