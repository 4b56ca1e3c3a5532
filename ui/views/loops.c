/* Every loop, with the cause and the remedy of the selected one; and inside one, its code. */
#include "ui/views/annotation_drawing.h"
#include "ui/views/function_code.h"
#include "ui/views/view.h"
#include "ui/widgets/detail.h"
#include "ui/widgets/format.h"
#include "ui/widgets/rule.h"
#include "ui/widgets/table_drawing.h"

#define LEAST_TABLE_LINES 5 /* that the rows get before the detail gets any */
#define DETAIL_LINES 7
#define DETAIL_INDENT 10

struct loops_state {
	struct loops_table loops;
	struct function_code code;
};

static void deinit(void *state)
{
	struct loops_state *view = state;

	loops_table_deinit(&view->loops);
	function_code_close(&view->code);
}

static struct table *current_table(void *state, const struct scene *scene)
{
	struct loops_state *view = state;

	if (!function_code_is_open(&view->code))
		return loops_table_list(&view->loops, scene, NULL, NULL);
	function_code_refresh(&view->code, scene);
	return NULL;
}

static void describe_advice(struct page *page, const struct advice *advice)
{
	AUTO_FREE char *cause = string_format("%s: %s", advice->cause ?: advice->kind, advice->finding);
	AUTO_FREE char *seconds = format_with_error(advice->gain, UNIT_SECONDS);
	AUTO_FREE char *gain = value_known(advice->gain) ? string_format("%s over the whole run", seconds)
							 : string_copy(advice->gain.reason);

	page_define(page, " Cause", DETAIL_INDENT, STYLE_STRONG, cause);
	if (*advice->remedy)
		page_define(page, " Remedy", DETAIL_INDENT, STYLE_STRONG, advice->remedy);
	page_define(page, " Gain", DETAIL_INDENT, STYLE_PLAIN, gain);
}

static void describe_shape(struct page *page, const struct profile *profile, const struct row *row)
{
	const struct advised_loop *loop = row->item;
	struct value trips = loop_trip_count(profile, row), use = loop_line_use(profile, row);
	size_t parts = loop->in_run->parts.count;
	struct text_buffer buffer;
	FILE *stream = text_buffer_open(&buffer);

	fprintf(stream, "%s, at depth %d", loop->in_run->hottest->innermost ? "innermost" : "holds other loops",
		loop->in_run->hottest->depth);
	if (parts > 1)
		fprintf(stream, "; %zu machine loops", parts);
	if (value_known(trips))
		fprintf(stream, "; %s machine iterations", figure_rounded(trips).text);
	if (*loop->strides)
		fprintf(stream, "; strides %s", loop->strides);
	if (value_known(use))
		fprintf(stream, "; uses %s of each line", figure_in_sentence(use, UNIT_PERCENT).text);
	AUTO_FREE char *text = text_buffer_close(&buffer);
	page_define(page, " Loop", DETAIL_INDENT, STYLE_PLAIN, text);
}

static void draw_detail(const struct table *table, const struct scene *scene, struct area area)
{
	const struct row *row = table_selection(table);
	const struct advised_loop *loop = row ? row->item : NULL;
	AUTO_FREE char *title = loop ? string_format("%s in %s", loop->place, scene_name(scene, row->name)) : NULL;
	AUTO_FREE char *place = table_describe_place(table);
	struct page page = {.width = area.width};

	draw_rule(area_pen(area_take_top(&area, 1), 0), title ?: "", place);
	if (!loop)
		return;
	if (loop->advice.kind)
		describe_advice(&page, &loop->advice);
	else if (loop->lacks_traces)
		page_define(&page, " Cause", DETAIL_INDENT, STYLE_PLAIN, "unknown: replay has not traced this loop");
	describe_shape(&page, scene->shown, row);
	page_draw(&page, area_take_top(&area, page_length(&page)));
	detail_draw_trust(area, &table->layout, scene->shown, row);
	page_deinit(&page);
}

static void draw(void *state, const struct scene *scene, struct area area)
{
	struct loops_state *view = state;
	struct table *table = current_table(view, scene);

	if (!table) {
		function_code_draw(&view->code, scene, area);
	} else if (!map_count(&scene->whole->loops)) {
		struct page page = {.width = area.width};

		page_add(&page, STYLE_FAINT, reason_for_no_loops(scene->whole));
		page_draw(&page, area);
		page_deinit(&page);
	} else {
		struct area detail = area_take_bottom(&area, clamp(area.height - LEAST_TABLE_LINES, 0, DETAIL_LINES));

		table_draw(table, scene, area, true);
		draw_detail(table, scene, detail);
	}
}

static void obey(void *state, const struct scene *scene, enum command command, struct input input)
{
	struct loops_state *view = state;
	struct table *table = current_table(view, scene);

	if (!table) {
		function_code_obey(&view->code, command, input);
	} else if (command == COMMAND_OPEN && table_selection(table)) {
		table_select(table, table->selected);
		function_code_open_at(&view->code, scene, table_selection(table));
	} else {
		table_obey(table, command, input);
	}
}

/* Where none can be found, the view says why. */
static bool is_empty(const struct scene *scene)
{
	return !map_count(&scene->whole->loops) && !profile_find_note(scene->whole, LOOPS_TOPIC) &&
	       tally_find(&scene->whole->total, Q_REAL_TIME);
}

static const struct function_code *code_of(const void *state)
{
	return &((const struct loops_state *)state)->code;
}

static bool offers(const void *state, enum command command)
{
	return function_code_is_open(code_of(state)) ? function_code_offers(code_of(state), command)
						     : command == COMMAND_OPEN;
}

static const char *label(const void *state, enum command command)
{
	return function_code_label(code_of(state), command);
}

static void explain(void *state, const struct scene *scene, struct page *help)
{
	const char *const terms[][2] = {
		{"A loop", "All the machine loops that were compiled from one statement: vector, remainder and inlined "
			   "copies. No time counts in two loops"},
		{"Its evidence", "TRIPS, USE%, STRIDES and CAUSE come from replay, and are those of the whole run"},
	};

	(void)scene;
	annotation_explain(&code_of(state)->annotation, help);
	page_add_title(help, "Loops");
	page_define_all(help, terms, COUNT_OF(terms));
}

const struct view loops_view = {
	.name = "Loops",
	.number = '8',
	.state_size = sizeof(struct loops_state),
	.deinit = deinit,
	.draw = draw,
	.obey = obey,
	.is_empty = is_empty,
	.table = current_table,
	.offers = offers,
	.label = label,
	.explain = explain,
};
