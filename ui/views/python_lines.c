#include "ui/views/python_lines.h"

#include "model/advice/python.h"
#include "ui/widgets/table_drawing.h"

#include <stdlib.h>
#include <string.h>

#define NAME_WIDTH 44
#define LINES_ABOVE_HOTTEST 5

static struct value number_of(const struct profile *profile, const struct row *row)
{
	(void)profile;
	return (struct value){.number = row->id, .source = SOURCE_OS};
}

/* clang-format off */
static const struct column columns[] = {
	{.metric = METRIC_CPU_TIME, .width = 7, .decimals = 2, .rank = 1, .help = "CPU time in the line and in all that it calls"},
	{.metric = METRIC_CPU_PERCENT, .rank = 8},
	{.kind = COLUMN_COMMON},
	{COLUMN_ID, .value = number_of, .rank = 1, .heading = "LINE", .help = "Its number in the file"},
	{COLUMN_NAME, .growth = 3, .rank = 1, .heading = "SOURCE", .help = "Its text"},
};
/* clang-format on */

static bool shows_text(const struct python_lines *lines)
{
	return lines->source.lines.count && (!lines->source.may_differ || lines->shows_changed_source);
}

static void add_line(struct table *table, int number, const char *text, const struct function *timed)
{
	static const struct tally nothing;

	table->unfiltered_count++;
	if (table_filter_passes(table, text, ""))
		table_add(table, (struct row){timed ? &timed->python->tally : &nothing, text, "", .item = timed,
					      .id = number, .key = number, .is_blank = !timed});
}

static void add_lines(struct table *table, const struct scene *scene, const void *context)
{
	const struct python_lines *lines = context;
	python_rows timed = python_lines_of_module(scene->shown, lines->module);
	int count = shows_text(lines) ? (int)lines->source.lines.count : 0;
	size_t next = 0;

	table->unfiltered_count = 0;
	for (int number = 1; number <= count; number++) {
		bool has_time = next < timed.count && timed.items[next].row->python->line == number;

		add_line(table, number, lines->source.lines.items[number - 1],
			 has_time ? timed.items[next++].row : NULL);
	}
	for (; next < timed.count; next++)
		add_line(table, timed.items[next].row->python->line, timed.items[next].row->name,
			 timed.items[next].row);
	free(timed.items);
}

static struct advice advise(const struct profile *profile, const struct row *row)
{
	return row->item ? advice_for_python(profile, row->item) : (struct advice){0};
}

static char *title(const struct row *row)
{
	return string_format("Line %d%s", row->id, row->item ? ", with all that it calls" : "");
}

static const struct table_kind kind = {{columns, COUNT_OF(columns), RANKED_AS_FUNCTIONS},
				       NAME_WIDTH,
				       .add_rows = add_lines,
				       .advise = advise,
				       .title = title,
				       .if_empty = "None of its lines ran in this time.",
				       .arranged = true};

struct table *python_lines_table(struct python_lines *lines, const struct scene *scene)
{
	table_list(&lines->table, scene, &kind, lines);
	return &lines->table;
}

void python_lines_open(struct python_lines *lines, const struct scene *scene, const struct function *function)
{
	const struct function *hottest = python_hottest_line(scene->shown, function);

	*lines = (struct python_lines){string_copy(function->module), string_copy(function->python->path)};
	python_source_read(&lines->source, function->python);
	struct table *table = python_lines_table(lines, scene);
	for (int i = 0; hottest && i < table_length(table); i++)
		if (table->rows.items[i].item == hottest)
			table_select(table, i);
	table->top = larger(table->selected - LINES_ABOVE_HOTTEST, 0);
}

void python_lines_close(struct python_lines *lines)
{
	table_deinit(&lines->table);
	python_source_deinit(&lines->source);
	free(lines->module);
	free(lines->path);
	*lines = (struct python_lines){0};
}

void python_lines_draw(struct python_lines *lines, const struct scene *scene, struct area area)
{
	struct pen pen = area_pen(area_take_top(&area, area.height > 2), 0);

	pen_skip(&pen, 1);
	if (!lines->source.lines.count)
		pen_put(&pen, STYLE_NOTICE, "Cannot read ");
	else if (lines->source.may_differ)
		pen_put(&pen, STYLE_NOTICE,
			shows_text(lines) ? "Changed since it ran: " : "Changed since it ran; v shows ");
	pen_put(&pen, STYLE_STRONG, lines->path);
	table_draw_with_detail(python_lines_table(lines, scene), scene, area);
}

void python_lines_obey(struct python_lines *lines, const struct scene *scene, enum command command, struct input input)
{
	if (command == COMMAND_BACK) {
		python_lines_close(lines);
	} else if (command == COMMAND_SHOW_CHANGED) {
		lines->shows_changed_source ^= true;
		lines->table.version = 0;
	} else {
		table_obey(python_lines_table(lines, scene), command, input);
	}
}

bool python_lines_offers(const struct python_lines *lines, enum command command)
{
	return command == COMMAND_BACK || (command == COMMAND_SHOW_CHANGED && lines->source.may_differ);
}
