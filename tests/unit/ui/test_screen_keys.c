/* What each key does. The line under a table starts with the selected row's name. */
#include "tests/unit/ui/stage.h"

#include "model/merge.h"

static bool run_two_threads(struct stage *stage, double first, double second)
{
	stage_run(stage, 101, "first", "multiply", first);
	stage_run(stage, 102, "second", "exchange", second);
	return stage_end_interval(stage);
}

static void assert_above(struct stage *stage, const char *upper, const char *lower)
{
	assert_true(stage_row_of(stage, upper) < stage_row_of(stage, lower));
}

static void the_selection_stays_on_its_row(void **state)
{
	struct stage *stage = *state;

	run_two_threads(stage, 0.75, 0.25);
	stage_type(stage, "j2j1");
	run_two_threads(stage, 0.1, 0.9);
	assert_above(stage, "second", "first");
	assert_shown(stage, "─ second: tid 102");
	stage_type(stage, "f");
	assert_shown(stage, "─ exchange in libsolve.so");

	run_two_threads(stage, 0.5, 0);
	assert_not_shown(stage, "exchange");
	run_two_threads(stage, 0.5, 0.1);
	assert_shown(stage, "─ exchange in libsolve.so");
}

static void enter_shows_only_that_threads_share(void **state)
{
	struct stage *stage = *state;

	stage_run(stage, 102, "second", "multiply", 0.125);
	run_two_threads(stage, 0.75, 0.25);
	stage_type(stage, "\n");
	assert_shown(stage, "Functions of first (tid 101)");
	assert_not_shown(stage, "exchange");
	stage_type(stage, "\033j\n");
	assert_holds(stage_line_with(stage, "multiply"), " 12.5 ");
	stage_type(stage, "2");
	assert_holds(stage_line_with(stage, "multiply"), " 87.5 ");
}

static void an_open_thread_may_be_folded_away(void **state)
{
	struct stage *stage = *state;

	stage_run(stage, 101, "brief", "start", 0.001)->ended = true;
	stage_end_interval(stage);
	stage_type(stage, "c\n");
	assert_shown(stage, "Functions of brief");
	for (int i = 0; i < ENDED_THREAD_LIMIT; i++)
		stage_run(stage, 200 + i, "longer", "work", 0.002)->ended = true;
	stage_end_interval(stage);
	assert_shown(stage, "Functions of an ended thread");
	stage_type(stage, "\033G");
	assert_shown(stage, OTHER_THREADS_NAME);
}

static void sorting_puts_missing_figures_last(void **state)
{
	struct stage *stage = *state;
	struct thread *thread = stage_run(stage, 103, "third", "pack", 0.1);

	tally_add(&thread->tally, Q_THROTTLED_TIME, amount_from_os(0));
	run_two_threads(stage, 0.75, 0.25);
	stage_type(stage, "r");
	assert_shown(stage, "CPU%▲");
	assert_above(stage, "second", "first");
	stage_type(stage, "<");
	assert_shown(stage, "TID▲");
	assert_above(stage, "first", "second");
	stage_click(stage, "THR%");
	assert_above(stage, "third", "first");
	stage_click(stage, "THR%");
	assert_shown(stage, "THR%▲");
	assert_above(stage, "third", "first");
	stage_click(stage, "VEC%");
	stage_type(stage, "mm");
	assert_shown(stage, "CPU%▼");
}

static void the_filter_ignores_case_in_any_script(void **state)
{
	struct stage *stage = *state;

	stage_run(stage, 103, "Größe", "pack", 0.1);
	run_two_threads(stage, 0.75, 0.25);
	stage_type(stage, "/GRÖSS\n");
	assert_shown(stage, "1 of 1 (3 in all)");
	assert_shown(stage, "─ Größe:");
	assert_int_equal(stage_type(stage, "\033/SECé\177q"), SCREEN_CARRY_ON);
	assert_shown(stage, "Nothing matches");
	stage_type(stage, "\177");
	assert_shown(stage, "─ second:");
	stage_type(stage, "\025101");
	assert_shown(stage, "─ first:");
	for (int i = 0; i < 200; i++)
		stage_type(stage, "計");
	stage_type(stage, "\033");
	assert_shown(stage, "1 of 3");
}

static void figures_are_recent_whole_or_since_zero(void **state)
{
	struct stage *stage = *state;

	run_two_threads(stage, 0.9, 0);
	stage_type(stage, "z");
	run_two_threads(stage, 0.5, 0);
	run_two_threads(stage, 0.1, 0);
	assert_shown(stage, "since zero 00:02");
	assert_holds(stage_line_with(stage, "first"), " 30.0 ");
	stage_type(stage, "c");
	assert_shown(stage, "recent 1.0 s");
	assert_holds(stage_line_with(stage, "first"), " 10.0 ");
	stage_type(stage, "c");
	assert_shown(stage, "whole run");
	assert_shown(stage, "c Since Space Pause s Snapshot q Quit");
	assert_holds(stage_line_with(stage, "first"), " 50.0 ");
}

static void a_long_delay_still_shows_the_first_figures_at_once(void **state)
{
	struct stage *stage = *state;

	stage->session.figures.delay = 3;
	for (int i = 0; i < 3; i++) {
		assert_true(run_two_threads(stage, 0.9, 0));
		assert_holds(stage_line_with(stage, "first"), " 90.0 ");
	}
	assert_false(run_two_threads(stage, 0.1, 0));
	assert_false(run_two_threads(stage, 0.2, 0));
	assert_holds(stage_line_with(stage, "first"), " 90.0 ");
	assert_true(run_two_threads(stage, 0.3, 0));
	assert_holds(stage_line_with(stage, "first"), " 20.0 ");
}

static void a_pause_freezes_every_view_and_loses_nothing(void **state)
{
	struct stage *stage = *state;

	stage_write_output(stage, "before\n");
	run_two_threads(stage, 0.8, 0);
	run_two_threads(stage, 0.6, 0);
	stage_type(stage, " ");
	AUTO_FREE char *frozen = string_copy(stage_text(stage));
	assert_holds(frozen, "PAUSED");
	stage_write_output(stage, "after\n");
	run_two_threads(stage, 0.1, 0);
	assert_string_equal(stage_text(stage), frozen);
	stage_type(stage, "6");
	assert_not_shown(stage, "after");
	stage_type(stage, "7");
	assert_holds(stage_line_with(stage, "Real Time"), " 2.000000");
	stage_type(stage, "2c");
	assert_holds(stage_line_with(stage, "multiply"), " 70.0 ");
	stage_type(stage, " ");
	assert_holds(stage_line_with(stage, "multiply"), " 50.0 ");
}

static void only_a_running_command_is_asked_about(void **state)
{
	struct stage *stage = *state;

	assert_int_equal(stage_press(stage, PRESS_F10), SCREEN_DETACH);
	stage->settings.action = ACTION_LAUNCH;
	assert_int_equal(stage_type(stage, "q"), SCREEN_CARRY_ON);
	assert_shown(stage, "q ends it, d leaves it running");
	assert_int_equal(stage_type(stage, "\033d"), SCREEN_CARRY_ON);
	assert_not_shown(stage, "q ends it");
	assert_int_equal(stage_type(stage, "qd"), SCREEN_DETACH);
	assert_int_equal(stage_type(stage, "qq"), SCREEN_END_COMMAND);
	stage->whole->run.ending = ENDING_EXITED;
	assert_int_equal(stage_type(stage, "q"), SCREEN_DETACH);
}

static void empty_views_are_hidden(void **state)
{
	struct stage *stage = *state;

	stage_end_interval(stage);
	assert_holds(stage_line_with(stage, "Threads"), "[1 Threads] 7 Report");
	stage_type(stage, "6");
	assert_shown(stage, "nothing to show");
	stage_type(stage, "\t");
	assert_shown(stage, "[7 Report]");
	stage_write_output(stage, "hello");
	stage_press(stage, PRESS_BACK_TAB);
	assert_shown(stage, "hello");
	stage_click(stage, "Threads");
	assert_shown(stage, "[1 Threads]");
}

static void ten_thousand_rows_scroll(void **state)
{
	struct stage *stage = *state;

	for (int i = 1; i <= 10000; i++) {
		AUTO_FREE char *name = string_format("f%d_", i);

		stage_run(stage, 101, "first", name, 0.01 / i);
	}
	stage_end_interval(stage);
	stage_type(stage, "2G");
	assert_shown(stage, "10000 of 10000");
	assert_shown(stage, "f9999_");
	stage_press(stage, PRESS_WHEEL_UP);
	assert_shown(stage, "─ f9997_ in");
	stage_click(stage, "f9990_");
	assert_shown(stage, "9990 of 10000");
	stage_type(stage, "g");
	stage_press(stage, PRESS_PAGE_DOWN);
	assert_not_shown(stage, "f1_");
	stage_press(stage, PRESS_PAGE_UP);
	assert_shown(stage, "─ f1_ in");
}

static void output_follows_its_end_until_it_is_scrolled(void **state)
{
	struct stage *stage = *state;

	stage_write_output(stage, "start\n");
	/* A terabyte without a newline, which could be neither held nor scanned. */
	assert_int_equal(fseeko(stage->output, (off_t)1 << 40, SEEK_SET), 0);
	for (int i = 0; i < 50; i++)
		fprintf(stage->output, "\nline %d.", i);
	stage_write_output(stage, "\n");
	stage_type(stage, "6");
	assert_shown(stage, "line 49.");
	stage_type(stage, "k");
	stage_write_output(stage, "later\n");
	assert_shown(stage, "line 48.");
	assert_not_shown(stage, "line 49.");
	stage_type(stage, "g");
	assert_shown(stage, "start");
	stage_type(stage, "jjk");
	assert_not_shown(stage, "start");
	stage_type(stage, "G");
	stage_write_output(stage, "latest");
	assert_shown(stage, "latest");
}

static void a_second_click_opens_a_row(void **state)
{
	struct stage *stage = *state;

	run_two_threads(stage, 0.75, 0.25);
	stage_click(stage, "first");
	stage_click(stage, "second");
	assert_not_shown(stage, "Functions of");
	stage_click(stage, "second");
	assert_shown(stage, "Functions of second");
}

static void a_click_in_the_preview_opens_the_thread_at_that_function(void **state)
{
	struct stage *stage = *state;

	stage_resize(120, 60);
	stage_run(stage, 101, "first", "pack", 0.125);
	run_two_threads(stage, 0.75, 0.25);
	stage_click(stage, "pack");
	assert_shown(stage, "─ pack in libsolve.so");
	assert_not_shown(stage, "second");
	stage_click(stage, "pack");
	assert_shown(stage, "─ pack in libsolve.so");
	assert_not_shown(stage, "Functions of first");
	stage_type(stage, "\033");
	assert_shown(stage, "Functions of first");
	stage_type(stage, "\033j");
	assert_shown(stage, "Functions of second");
}

static void the_header_and_the_question_take_clicks(void **state)
{
	struct stage *stage = *state;

	profile_note(stage->interval, "topic", true, "a warning");
	run_two_threads(stage, 0.75, 0.25);
	stage_click(stage, "mode OP");
	stage_click(stage, "recent");
	stage_click(stage, "! a warning");
	assert_shown(stage, "mode MEM");
	assert_shown(stage, "whole run");
	assert_shown(stage, "1 hidden");

	stage->settings.action = ACTION_LAUNCH;
	for (int width = 14; width <= 80; width++) {
		stage_resize(width, 24);
		struct input on_quit = {PRESS_CLICK, stage_row_of(stage, "Quit"), stage_column_of(stage, "Quit")};
		stage_click(stage, "Quit");
		assert_shown(stage, "End it");
		assert_int_equal(session_press(&stage->session, on_quit), SCREEN_CARRY_ON);
	}
	stage_click(stage, "Quit");
	struct input on_end = {PRESS_CLICK, stage_row_of(stage, "End it"), stage_column_of(stage, "End it")};
	assert_int_equal(session_press(&stage->session, on_end), SCREEN_END_COMMAND);
}

static void a_click_is_not_typed_into_the_filter(void **state)
{
	struct stage *stage = *state;

	run_two_threads(stage, 0.75, 0.25);
	stage_type(stage, "/sec");
	stage_click(stage, "mode OP");
	assert_shown(stage, "mode MEM");
	assert_shown(stage, "1 of 1 (2 in all)");
	stage_type(stage, "/");
	stage_click(stage, "Functions");
	assert_shown(stage, "[2 Functions]");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		stage_test(the_selection_stays_on_its_row),
		stage_test(enter_shows_only_that_threads_share),
		stage_test(an_open_thread_may_be_folded_away),
		stage_test(sorting_puts_missing_figures_last),
		stage_test(the_filter_ignores_case_in_any_script),
		stage_test(figures_are_recent_whole_or_since_zero),
		stage_test(a_long_delay_still_shows_the_first_figures_at_once),
		stage_test(a_pause_freezes_every_view_and_loses_nothing),
		stage_test(only_a_running_command_is_asked_about),
		stage_test(a_second_click_opens_a_row),
		stage_test(a_click_in_the_preview_opens_the_thread_at_that_function),
		stage_test(the_header_and_the_question_take_clicks),
		stage_test(a_click_is_not_typed_into_the_filter),
		stage_test(empty_views_are_hidden),
		stage_test(ten_thousand_rows_scroll),
		stage_test(output_follows_its_end_until_it_is_scrolled),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
