#include "ui/widgets/table_drawing.h"

#include "ui/widgets/adviser.h"
#include "ui/widgets/cpi_stack.h"
#include "ui/widgets/detail.h"
#include "ui/widgets/format.h"
#include "ui/widgets/rule.h"
#include "ui/widgets/time_split.h"

#include <stdlib.h>
#include <string.h>

#define LINES_BEFORE_DETAIL 5 /* that the rows get before the detail gets any */
#define DETAIL_LINES 4
#define LINES_BEFORE_STACK 4
#define ALARM_FACTOR 2 /* of a column's notice */

static struct pen cell_pen(struct pen line, const struct placed_column *placed)
{
	pen_skip(&line, placed->start);
	return pen_take(&line, placed->width);
}

static void draw_headings(const struct table *table, struct pen line)
{
	const char *arrow = table->sort && table_sorts_descending(table) ? glyph("▼", "v") : glyph("▲", "^");

	pen_fill(line, STYLE_HEADING, " ");
	for (int i = 0; i < table->layout.count; i++) {
		const struct placed_column *placed = &table->layout.columns[i];
		bool sorted = placed->column == table->sort;
		enum style style = sorted ? STYLE_SORTED : STYLE_HEADING;
		struct pen pen = cell_pen(line, placed);

		pen_fill(pen, style, " ");
		if (column_is_text(placed->column) || column_is_bar(placed->column))
			pen_put(&pen, style, placed->heading);
		else
			pen_put_right(&pen, style, placed->heading);
		pen.end = line.end;
		if (sorted)
			pen_put(&pen, style, arrow);
	}
}

static enum style style_of_figure(const struct column *column, struct value value)
{
	double notice = column_in_full(column).notice;

	if (!value_known(value) || (value.number == 0 && column->kind != COLUMN_ID))
		return STYLE_FAINT;
	if (!notice || value.number < notice)
		return STYLE_PLAIN;
	return value.number < ALARM_FACTOR * notice ? STYLE_NOTICE : STYLE_ALARM;
}

static void draw_cell(struct pen pen, const struct column *column, const struct scene *scene, const struct row *row,
		      bool selected)
{
	const struct profile *profile = scene->shown;
	bool ended = row->thread && row->thread->ended && scene_is_live(scene);
	enum style forced = selected ? STYLE_SELECTED : STYLE_FAINT;

	if (row->is_blank && !column_is_text(column) && column->kind != COLUMN_ID)
		return;
	if (column->kind == COLUMN_SPLIT) {
		split_draw_bar(pen, profile, row->tally, selected);
	} else if (column->kind == COLUMN_SHARE) {
		struct value share = column_value(column, profile, row);

		pen_bar(pen, selected ? STYLE_SELECTED : STYLE_GOOD, value_known(share) ? share.number / 100 : 0);
	} else if (column_is_text(column)) {
		enum style style = column->kind == COLUMN_NAME ? STYLE_STRONG : STYLE_LABEL;
		/* A function's row has a module beside it, and a thread's has its hottest function. */
		bool is_function = *row->aside && column->kind == (row->thread ? COLUMN_ASIDE : COLUMN_NAME);
		const char *text = row_text(row, column);
		AUTO_FREE char *name = format_name(is_function ? scene_name(scene, text) : text, pen_room(&pen));

		pen_put(&pen, selected || ended ? forced : style, name);
	} else {
		struct value value = column_value(column, profile, row);
		struct format format = column_format(column, NOTATION_SCREEN);

		format.width = pen_room(&pen);
		pen_put_right(&pen, selected || ended ? forced : style_of_figure(column, value),
			      figure_of(value, format).text);
	}
}

static const char *reason_for_no_rows(const struct table *table, const struct scene *scene)
{
	if (table->unfiltered_count)
		return "Nothing matches the filter; Esc clears it.";
	if (table->kind->if_empty)
		return table->kind->if_empty;
	if (!scene_is_live(scene))
		return "Nothing ran here.";
	if (!tally_find(&scene->shown->total, Q_REAL_TIME))
		return "Waiting for the first figures.";
	if (scene->figures->scope == SCOPE_RECENT)
		return "Nothing ran here lately; c shows the whole run.";
	return "Nothing has run here.";
}

void table_draw(struct table *table, const struct scene *scene, struct area area, bool show_selection)
{
	table_set_width(table, area.width);
	draw_headings(table, area_pen(area_take_top(&area, area.height > 1), 0));
	table->heading_line = area.top - 1;
	table->visible_count = area.height;
	table->top = clamp(table->top, table->selected - area.height + 1, table->selected);
	table->top = clamp(table->top, 0, table_length(table) - area.height);

	for (int line = 0; line < area.height && table->top + line < table_length(table); line++) {
		bool selected = show_selection && table->top + line == table->selected;
		struct pen pen = area_pen(area, line);

		if (selected)
			pen_fill(pen, STYLE_SELECTED, " ");
		for (int i = 0; i < table->layout.count; i++)
			draw_cell(cell_pen(pen, &table->layout.columns[i]), table->layout.columns[i].column, scene,
				  &table->rows.items[table->top + line], selected);
	}
	if (!table_length(table)) {
		struct pen pen = area_pen(area, 0);

		pen_print(&pen, STYLE_FAINT, " %s", reason_for_no_rows(table, scene));
	}
}

char *table_describe_place(const struct table *table)
{
	int position = table_length(table) ? table->selected + 1 : 0;

	if (*table->filter)
		return string_format("%d of %d (%d in all)", position, table_length(table), table->unfiltered_count);
	return string_format("%d of %d", position, table_length(table));
}

/* In pipeline mode the stack comes first, then the events, then the usual lines: each whole or not at all. */
static int pipeline_lines(const struct scene *scene, int height)
{
	if (scene->mode != MODE_PIPELINE || height < LINES_BEFORE_STACK + 1 + STACK_LINES)
		return 0;
	return STACK_LINES + (height > LINES_BEFORE_DETAIL + STACK_LINES + STACK_EVENT_LINES ? STACK_EVENT_LINES : 0);
}

static int detail_height(int pipeline, int height)
{
	if (!pipeline)
		return clamp(height - LINES_BEFORE_DETAIL, 0, DETAIL_LINES);
	return pipeline + (height - pipeline - DETAIL_LINES >= 2 * LINES_BEFORE_DETAIL ? DETAIL_LINES : 1);
}

void table_draw_with_detail(struct table *table, const struct scene *scene, struct area area)
{
	int pipeline = pipeline_lines(scene, area.height);
	struct area detail = area_take_bottom(&area, detail_height(pipeline, area.height));
	const struct row *row = table_selection(table);
	AUTO_FREE char *title = row ? (table->kind->title ? table->kind->title : detail_title)(row) : string_copy("");
	AUTO_FREE char *place = table_describe_place(table);

	table_draw(table, scene, area, true);
	draw_rule(area_pen(area_take_top(&detail, 1), 0), title, place);
	if (!row || row->is_blank)
		return;
	if (pipeline)
		stack_draw(&detail, scene->shown, row->tally);
	if (pipeline > STACK_LINES)
		stack_draw_events(&detail, scene->shown, row->tally);
	struct advice advice = table->kind->advise ? table->kind->advise(scene->shown, row) : (struct advice){0};
	if (advice.kind && detail.height)
		adviser_draw(scene->adviser, scene->shown, area_pen(area_take_top(&detail, 1), 0), &advice,
			     row->thread && advice.function ? scene_name(scene, advice.function->name) : NULL);
	detail_draw(detail, &table->layout, scene->shown, row);
}
