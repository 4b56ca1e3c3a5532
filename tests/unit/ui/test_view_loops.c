#include "tests/unit/ui/stage.h"

#include "tests/unit/model/profiles.h"

static void run_a_second(struct stage *stage, double in_first, double in_second)
{
	stage_run(stage, STAGE_PID, "app", "solve", 1);
	add_loop(stage->interval, "solve", 0x10, "solver.c:31", in_first);
	add_loop(stage->interval, "solve", 0x40, "solver.c:31", 0.05);
	add_loop(stage->interval, "solve", 0x80, "solver.c:9", in_second);
	add_loop(stage->interval, "setup", 0xc0, NULL, 0.1);
	stage_end_interval(stage);
}

static struct stage *open_view(void **state)
{
	run_a_second(*state, 0.55, 0.25);
	stage_press(*state, '8');
	return *state;
}

static void it_is_hidden_without_loops_unless_there_is_a_reason(void **state)
{
	struct stage *stage = *state;

	stage_run(stage, STAGE_PID, "app", "dot", 1);
	stage_end_interval(stage);
	assert_not_shown(stage, "Loops");
	profile_note(stage->whole, LOOPS_TOPIC, false, "Not on this processor.");
	stage_press(stage, '8');
	assert_shown(stage, "Not on this processor.");
}

static void each_statement_has_a_row(void **state)
{
	struct stage *stage = open_view(state);

	assert_holds(stage_line_with(stage, " 60.0 "), "solver.c:31");
	assert_holds(stage_line_with(stage, " 10.0 "), "0xc0");
	assert_shown(stage, "─ solver.c:31 in solve ");
	assert_shown(stage, "2 machine loops");
	assert_shown(stage, "1 of 3");
}

static void lines_sort_and_filter(void **state)
{
	struct stage *stage = open_view(state);

	stage_click(stage, "LOOP");
	assert_true(stage_row_of(stage, "solver.c:9") < stage_row_of(stage, "solver.c:31"));
	stage_type(stage, "/C:9\n");
	assert_shown(stage, "1 of 1 (3 in all)");
	assert_shown(stage, "─ solver.c:9 in solve ");
}

static void the_selection_follows_its_loop(void **state)
{
	struct stage *stage = open_view(state);

	stage_press(stage, PRESS_DOWN);
	run_a_second(stage, 0.01, 0.8);
	assert_holds(stage_line_with(stage, "─ solver.c:9 in solve "), "1 of 3");
}

static void loops_at_one_offset_of_two_functions_are_selected_apart(void **state)
{
	struct stage *stage = *state;

	stage_run(stage, STAGE_PID, "app", "first", 1);
	add_loop(stage->interval, "first", 0x10, "made.py:3", 0.5);
	add_loop(stage->interval, "second", 0x10, "made.py:7", 0.3);
	add_loop(stage->interval, "third", 0x10, "made.py:9", 0.2);
	stage_end_interval(stage);
	stage_press(stage, '8');
	stage_press(stage, PRESS_DOWN);
	stage_run(stage, STAGE_PID, "app", "first", 1);
	add_loop(stage->interval, "second", 0x10, "made.py:7", 0.6);
	add_loop(stage->interval, "third", 0x10, "made.py:9", 0.4);
	stage_end_interval(stage);
	assert_shown(stage, "─ made.py:7 in second ");
}

static void enter_shows_the_loops_of_that_function_alone(void **state)
{
	struct stage *stage = open_view(state);

	stage_press(stage, PRESS_ENTER);
	assert_holds(stage_line_with(stage, " 25.0 "), "solver.c:9");
	assert_not_shown(stage, "0xc0");
	assert_shown(stage, "l Loop");
	stage_press(stage, PRESS_ESCAPE);
	assert_shown(stage, "0xc0");
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		stage_test(it_is_hidden_without_loops_unless_there_is_a_reason),
		stage_test(each_statement_has_a_row),
		stage_test(lines_sort_and_filter),
		stage_test(the_selection_follows_its_loop),
		stage_test(loops_at_one_offset_of_two_functions_are_selected_apart),
		stage_test(enter_shows_the_loops_of_that_function_alone),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
