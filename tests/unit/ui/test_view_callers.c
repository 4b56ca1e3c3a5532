#include "tests/unit/ui/stage.h"

#include "tests/unit/model/call_stacks.h"

static void run_a_second(struct stage *stage, double in_solve, double in_output)
{
	stage_run(stage, STAGE_PID, "app", "dot", 0);
	add_stack(stage->interval, "main;solve;dot", in_solve);
	add_stack(stage->interval, "main;output;norm;dot", in_output);
	add_stack(stage->interval, "main;setup;parse;scan", 0.01);
	stage_end_interval(stage);
}

static struct stage *open_view(void **state)
{
	run_a_second(*state, 0.79, 0.2);
	stage_press(*state, '3');
	return *state;
}

static void it_is_hidden_without_stacks(void **state)
{
	stage_run(*state, STAGE_PID, "app", "dot", 1);
	stage_end_interval(*state);
	assert_not_shown(*state, "Callers");
}

static void heavy_branches_start_unfolded(void **state)
{
	struct stage *stage = open_view(state);

	assert_holds(stage_line_with(stage, "▾ solve"), "79.0   0.79s   0.00s");
	assert_true(stage_row_of(stage, "▾ solve") < stage_row_of(stage, "▾ output"));
	assert_int_equal(stage_column_of(stage, "▾ norm"), stage_column_of(stage, "▾ output") + 1);
	assert_shown(stage, "▸ setup");
	assert_not_shown(stage, "parse");
}

static void keys_fold_and_unfold(void **state)
{
	struct stage *stage = open_view(state);

	stage_press(stage, PRESS_END);
	stage_press(stage, PRESS_RIGHT);
	assert_shown(stage, "▸ parse");
	stage_press(stage, '>');
	assert_shown(stage, "scan");
	stage_press(stage, PRESS_LEFT);
	assert_shown(stage, "▸ setup");
	stage_press(stage, PRESS_LEFT);
	assert_shown(stage, "─ main ");
	stage_press(stage, '<');
	stage_press(stage, PRESS_ENTER);
	assert_shown(stage, "▸ solve");
	assert_shown(stage, "1 of 4");
}

static void folds_and_the_selection_outlast_a_refresh(void **state)
{
	struct stage *stage = open_view(state);

	stage_press(stage, PRESS_DOWN);
	stage_press(stage, PRESS_ENTER);
	run_a_second(stage, 0.2, 0.79);
	assert_true(stage_row_of(stage, "▸ solve") > stage_row_of(stage, "▾ output"));
	assert_shown(stage, "─ solve ");
	stage_press(stage, 'c');
	assert_holds(stage_line_with(stage, "▸ solve"), "49.5   0.99s");
}

static void a_filter_sums_a_function_and_r_shows_its_callers(void **state)
{
	struct stage *stage = open_view(state);

	stage_type(stage, "/DOT\n");
	assert_holds(stage_line_with(stage, "  dot"), "99.0   0.99s   0.99s");
	assert_not_shown(stage, "main");
	stage_press(stage, 'r');
	assert_shown(stage, "Callers of dot");
	assert_holds(stage_line_with(stage, "▾ norm"), "20.0");
	assert_true(stage_row_of(stage, "▾ norm") < stage_row_of(stage, "▾ output"));
	stage_press(stage, PRESS_ESCAPE);
	stage_type(stage, "/zzz\n");
	stage_type(stage, "r<>\n");
	assert_shown(stage, "Nothing matches");
}

static void only_keys_that_work_here_are_offered(void **state)
{
	struct stage *stage = open_view(state);

	stage_resize(200, 100);
	stage_press(stage, 'r');
	assert_shown(stage, "Callers of main");
	assert_holds(stage_line_with(stage, "Quit"), "Esc Back   c Total");
	stage_press(stage, '?');
	assert_not_shown(stage, binding_of(COMMAND_ZOOM)->help);
}

static void the_deepest_stack_stays_readable(void **state)
{
	struct stage *stage = *state;
	struct text_buffer path;

	fputs("[cut off]", text_buffer_open(&path));
	for (int depth = 1; depth <= STACK_DEPTH_LIMIT; depth++)
		fprintf(path.stream, ";level_%d", depth);
	AUTO_FREE char *text = text_buffer_close(&path);
	stage_run(stage, STAGE_PID, "app", "dot", 0);
	add_stack(stage->interval, text, 1);
	stage_end_interval(stage);
	stage_press(stage, '3');
	assert_shown(stage, "Stacks that may lack callers");
	stage_press(stage, PRESS_END);
	assert_holds(stage_line_with(stage, "▾ level_255"), "240»");
	for (int size = 1; size < 30; size++) {
		stage_resize(3 * size, size);
		stage_text(stage);
	}
}

int main(void)
{
	const struct CMUnitTest tests[] = {
		stage_test(it_is_hidden_without_stacks),
		stage_test(heavy_branches_start_unfolded),
		stage_test(keys_fold_and_unfold),
		stage_test(folds_and_the_selection_outlast_a_refresh),
		stage_test(a_filter_sums_a_function_and_r_shows_its_callers),
		stage_test(only_keys_that_work_here_are_offered),
		stage_test(the_deepest_stack_stays_readable),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
