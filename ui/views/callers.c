/* The call tree from the top down, and inside it, the callers of one function. */
#include "base/text.h"
#include "model/python.h"
#include "ui/views/view.h"
#include "ui/widgets/format.h"
#include "ui/widgets/outline.h"
#include "ui/widgets/page.h"
#include "ui/widgets/rule.h"
#include "ui/widgets/table_drawing.h"

#include <stdlib.h>
#include <string.h>

#define NAME_WIDTH 40
#define DETAIL_LINES 3
#define LINES_BEFORE_DETAIL 5

struct callers_state {
	struct outline top_down, callers;
	char *name, *module; /* of the function whose callers are in front; NULL for the top-down tree */
};

static const char *const meanings[][2] = {
	{FUNCTION_CUT_OFF, ("Stacks that may lack callers: too deep, behind a very large frame, or in code that "
			    "cannot be unwound")},
	{FUNCTION_NO_STACK, "Time in which no stack was sampled, so the functions are known but not their callers"},
	{FUNCTION_MINOR_CALLS, "Calls that took too little time to keep apart"},
	{FUNCTION_PYTHON, "Python code whose frames could not be read at the moment of the sample"},
	{FUNCTION_SIGNAL, "A signal interrupted the caller, and its handler ran"},
	{FUNCTION_INFERRED,
	 "The sample alone did not show the callers beyond this; the nearest may be missing or wrong"},
};

static struct value own_time(const struct profile *profile, const struct row *row)
{
	const struct outline_line *line = row->item;

	(void)profile;
	return (struct value){.number = line->call->own_seconds, .source = SOURCE_SAMPLED};
}

/* clang-format off */
#define TOTAL_COLUMNS(meaning) \
	{COLUMN_FIGURE, .value = row_share_of_cpu_time, .unit = UNIT_PERCENT, .width = 6, .decimals = 1, .rank = 1, \
	 .heading = "TOTAL%", .help = "TOTAL as a share of the whole program's CPU time"}, \
	{COLUMN_METRIC, METRIC_CPU_TIME, .width = 7, .decimals = 2, .rank = 2, .heading = "TOTAL", .help = (meaning)}
#define NAME_COLUMNS \
	{COLUMN_SHARE, .value = row_share_of_cpu_time, .width = 10, .rank = 6, .heading = "SHARE", \
	 .help = "TOTAL% as a bar"}, \
	{COLUMN_NAME, .growth = 6, .rank = 1, .heading = "FUNCTION", \
	 .help = "An inlined function counts as its caller, and one that calls itself is one row"}, \
	{COLUMN_ASIDE, .width = 10, .growth = 1, .rank = 5, .heading = "MODULE", \
	 .help = "The program or library that holds the function"}

static const struct column top_down_columns[] = {
	TOTAL_COLUMNS("CPU time in the function and in all that it calls, when called along this path"),
	{COLUMN_FIGURE, .value = own_time, .unit = UNIT_SECONDS, .width = 7, .decimals = 2, .rank = 3,
	 .heading = "SELF", .help = "The part of TOTAL in the function itself"},
	NAME_COLUMNS,
};

static const struct column callers_columns[] = {
	TOTAL_COLUMNS("CPU time in the first row's function and in all that it calls, when called along this path"),
	NAME_COLUMNS,
};
/* clang-format on */

static bool passes_filter(const void *table, const struct function *function)
{
	return table_filter_passes(table, function->name, function->module);
}

/* What the filter finds comes to the top, where the paths to it would bury it. */
static void add_top_down(struct table *table, const struct scene *scene, const void *context)
{
	struct call_tree whole = call_tree_top_down(scene->shown);

	(void)context;
	outline_fill((struct outline *)table, scene,
		     *table->filter ? call_tree_from(&whole, passes_filter, table) : whole);
	if (!*table->filter)
		return;
	table->unfiltered_count = (int)whole.calls.count;
	call_tree_deinit(&whole);
}

static void add_callers(struct table *table, const struct scene *scene, const void *context)
{
	const struct callers_state *view = context;

	outline_fill((struct outline *)table, scene,
		     call_tree_callers(scene->shown, profile_find_function(scene->shown, view->name, view->module)));
}

#define TREE_LABELS [COMMAND_OPEN] = "Fold", [COMMAND_SORT_RIGHT] = "Fold all", [COMMAND_REVERSE] = "Callers"

static const struct table_kind top_down = {{top_down_columns, COUNT_OF(top_down_columns), RANKED_AS_FUNCTIONS},
					   NAME_WIDTH,
					   .add_rows = add_top_down,
					   .arranged = true,
					   .labels = {TREE_LABELS}};
static const struct table_kind callers = {{callers_columns, COUNT_OF(callers_columns), RANKED_AS_FUNCTIONS},
					  NAME_WIDTH,
					  .add_rows = add_callers,
					  .if_empty = "It is in no stack of this stretch.",
					  .arranged = true,
					  .labels = {TREE_LABELS}};

static struct outline *in_front(struct callers_state *view)
{
	return view->name ? &view->callers : &view->top_down;
}

static struct table *current_table(void *state, const struct scene *scene)
{
	struct callers_state *view = state;

	table_list(&in_front(view)->table, scene, view->name ? &callers : &top_down, view);
	return &in_front(view)->table;
}

/* NULL goes back to the top-down tree. */
static void show_callers_of(struct callers_state *view, const struct function *function)
{
	outline_deinit(&view->callers);
	text_replace(&view->name, function ? function->name : NULL);
	text_replace(&view->module, function ? function->module : NULL);
}

static void deinit(void *state)
{
	struct callers_state *view = state;

	show_callers_of(view, NULL);
	outline_deinit(&view->top_down);
}

static bool has_callers(const struct function *function)
{
	return *function->module;
}

static char *describe(const struct outline_line *line, const struct profile *profile)
{
	const struct function *function = line->call->function;

	for (size_t i = 0; i < COUNT_OF(meanings); i++)
		if (!has_callers(function) && !strcmp(function->name, meanings[i][0]))
			return string_copy(meanings[i][1]);
	if (!has_callers(function))
		return string_copy("No sample shows this time, so it has no callers");
	AUTO_FREE char *here = format_with_error(metric_value(METRIC_CPU_TIME, profile, &line->tally), UNIT_SECONDS);
	AUTO_FREE char *inclusive =
		format_with_error(metric_value(METRIC_INCLUSIVE_TIME, profile, &function->tally), UNIT_SECONDS);
	return string_format(
		"On this path %s, from %.0f stacks. On all paths %s, of which %s in the function itself.", here,
		line->call->samples, inclusive,
		figure_in_sentence(metric_value(METRIC_CPU_TIME, profile, &function->tally), UNIT_SECONDS).text);
}

static void draw_detail(const struct outline *outline, const struct profile *profile, struct area area)
{
	const struct outline_line *line = outline_selection(outline);
	AUTO_FREE char *place = table_describe_place(&outline->table);
	AUTO_FREE char *hint =
		string_format("%s%s", line && has_callers(line->call->function) ? "r: its callers   " : "", place);
	AUTO_FREE char *text = line ? describe(line, profile) : string_copy("");
	struct page page = {.width = area.width};

	draw_rule(area_pen(area_take_top(&area, 1), 0), line ? line->call->function->name : "", hint);
	page_define(&page, NULL, 1, STYLE_PLAIN, text);
	page_draw(&page, area);
	page_deinit(&page);
}

static void draw(void *state, const struct scene *scene, struct area area)
{
	struct callers_state *view = state;
	struct table *table = &in_front(view)->table;
	struct area detail = area_take_bottom(&area, clamp(area.height - LINES_BEFORE_DETAIL, 0, DETAIL_LINES));

	/* The indent depends on the width. */
	if (table->needs.width != area.width)
		table->version = 0;
	table->needs.width = area.width;
	if (view->name) {
		struct pen pen = area_pen(area_take_top(&area, area.height > 2), 0);

		pen_put(&pen, STYLE_LABEL, " Callers of ");
		pen_put(&pen, STYLE_STRONG, view->name);
	}
	table_draw(current_table(view, scene), scene, area, true);
	draw_detail(in_front(view), scene->shown, detail);
}

static void obey(void *state, const struct scene *scene, enum command command, struct input input)
{
	struct callers_state *view = state;
	struct table *table = current_table(view, scene);
	struct outline *outline = in_front(view);
	const struct outline_line *line = outline_selection(outline);

	if (command == COMMAND_BACK && input.key != PRESS_LEFT) {
		show_callers_of(view, NULL);
	} else if (command == COMMAND_REVERSE && line) {
		table_select(table, table->selected);
		if (view->name && !line->call->depth)
			show_callers_of(view, NULL);
		else if (has_callers(line->call->function))
			show_callers_of(view, line->call->function);
	} else {
		outline_obey(outline, command, input);
	}
}

static bool offers(const void *state, enum command command)
{
	const struct callers_state *view = state;

	return command == COMMAND_OPEN || (command == COMMAND_BACK && view->name);
}

static void explain(void *state, const struct scene *scene, struct page *help)
{
	static const char *const keys[][2] = {
		{"Enter", "Fold or unfold the selected branch"},
		{"Right Left", "Unfold it; fold it, or go to the row that it hangs from"},
		{"> <", "Unfold or fold everything below it"},
		{"/", "Start the tree at the functions that match, each summed over its callers"},
		{"r", "Show who calls the selected function, and who calls those; Esc goes back"},
	};

	(void)state;
	(void)scene;
	page_add_title(help, "The call tree");
	page_define_all(help, keys, COUNT_OF(keys));
	page_define_all(help, meanings, COUNT_OF(meanings));
}

static bool is_empty(const struct scene *scene)
{
	MAP_FOR_EACH (const struct stack_frame, frame, &scene->whole->stacks.frames)
		if (frame->samples)
			return false;
	return true;
}

const struct view callers_view = {
	.name = "Callers",
	.number = '3',
	.state_size = sizeof(struct callers_state),
	.deinit = deinit,
	.draw = draw,
	.obey = obey,
	.is_empty = is_empty,
	.table = current_table,
	.offers = offers,
	.explain = explain,
};
