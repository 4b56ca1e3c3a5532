/* Where threads are blocked or in the kernel; and inside one row, the stacks that lead there. */
#include "base/text.h"
#include "model/metrics/elapsed.h"
#include "model/metrics/time_rows.h"
#include "ui/views/view.h"
#include "ui/widgets/format.h"
#include "ui/widgets/outline.h"
#include "ui/widgets/page.h"
#include "ui/widgets/rule.h"
#include "ui/widgets/table_drawing.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define NAME_WIDTH 18
#define LEAST_TABLE_LINES 5 /* that the rows get before the detail gets any */
#define DETAIL_LINES 6
#define DETAIL_INDENT 9
#define FRAMES_IN_DETAIL 12
#define LEAST_KIND_SECONDS 0.005
#define IDLE "idle?"

struct waits_state {
	struct outline stacks;
	struct table table;
	struct time_rows rows;
	struct call_tree cpu;
	struct tally *tallies; /* one for each row: ties in the order go by these */
	/* The row whose stacks are in front; `name` is NULL if none is. */
	char *name, *title;
	uint64_t key;
};

static struct value branch_seconds(const struct profile *profile, const struct row *row)
{
	(void)profile;
	return (struct value){((const struct outline_line *)row->item)->call->seconds, .source = SOURCE_SAMPLED};
}

/* clang-format off */
static const struct column columns[] = {
	{COLUMN_FIGURE, .value = time_row_busy_seconds, .unit = UNIT_SECONDS, .width = 7, .decimals = 2, .rank = 1,
	 .sorts_first = true, .heading = "TIME", .help = TIME_ROW_BUSY_HELP},
	{COLUMN_FIGURE, .value = time_row_idle_seconds, .unit = UNIT_SECONDS, .width = 7, .decimals = 2, .rank = 2,
	 .heading = "IDLE?", .help = TIME_ROW_IDLE_HELP},
	{COLUMN_FIGURE, .value = time_row_threads, .unit = UNIT_RATIO, .width = 7, .decimals = 2, .rank = 4,
	 .heading = "THREADS", .help = TIME_ROW_THREADS_HELP},
	{COLUMN_TEXT, .text = time_row_kind, .width = 11, .rank = 1, .heading = "KIND", .help = TIME_ROW_KIND_HELP},
	{COLUMN_NAME, .growth = 2, .rank = 1, .heading = "FUNCTION",
	 .help = "The innermost function of the stack that is not the C library's or a language's own"},
	{COLUMN_TEXT, .text = time_row_subject, .width = 22, .growth = 3, .rank = 2, .heading = "WHAT",
	 .help = TIME_ROW_SUBJECT_HELP},
	{COLUMN_ASIDE, .width = 10, .growth = 1, .rank = 9, .heading = "MODULE",
	 .help = "The program or library that holds the function"},
};

static const struct column stack_columns[] = {
	{COLUMN_FIGURE, .value = branch_seconds, .unit = UNIT_SECONDS, .width = 7, .decimals = 2, .rank = 1,
	 .heading = "TIME", .help = "The part of the row's seconds that was reached along this path"},
	{COLUMN_NAME, .growth = 6, .rank = 1, .heading = "FUNCTION", .help = "Each function is called by those below it"},
	{COLUMN_ASIDE, .width = 10, .growth = 1, .rank = 5, .heading = "MODULE",
	 .help = "The program or library that holds the function"},
};
/* clang-format on */

static void drop_rows(struct waits_state *view)
{
	for (size_t i = 0; i < view->rows.all.count; i++)
		tally_deinit(&view->tallies[i]);
	free(view->tallies);
	time_rows_deinit(&view->rows);
	call_tree_deinit(&view->cpu);
}

static void add_rows(struct table *table, const struct scene *scene, const void *context)
{
	struct waits_state *view = (struct waits_state *)context;

	drop_rows(view);
	view->rows = time_rows_of(scene->shown, true, true);
	view->cpu = call_tree_of_time(scene->shown, Q_CPU_TIME);
	view->tallies = allocate(view->rows.all.count * sizeof(*view->tallies));
	for (size_t i = 0; i < view->rows.all.count; i++) {
		tally_add(&view->tallies[i], Q_CPU_TIME, amount_from_os(view->rows.all.items[i].group.amount.seconds));
		table_add(table, time_row_as_row(&view->rows.all.items[i], &view->tallies[i]));
	}
}

static void add_stacks(struct table *table, const struct scene *scene, const void *context)
{
	const struct waits_state *view = context;
	struct time_rows rows = time_rows_of(scene->shown, true, true);
	struct call_tree tree = {0};

	ARRAY_FOR_EACH (item, rows.all) {
		struct row row = time_row_as_row(item, NULL);

		if (!tree.calls.items && item->group.heaviest && row.key == view->key && !strcmp(row.name, view->name))
			tree = call_tree_of_group(item->table, &item->group);
	}
	time_rows_deinit(&rows);
	outline_fill((struct outline *)table, scene, tree);
}

static const struct table_kind of_waits = {{columns, COUNT_OF(columns), RANKED_AS_FUNCTIONS},
					   NAME_WIDTH,
					   .add_rows = add_rows,
					   .if_empty = "No thread has been blocked or in the kernel in this time.",
					   .labels = {[COMMAND_OPEN] = "Stacks"}};
static const struct table_kind of_stacks = {{stack_columns, COUNT_OF(stack_columns), RANKED_AS_FUNCTIONS},
					    2 * NAME_WIDTH,
					    .add_rows = add_stacks,
					    .if_empty = "No thread has been there in this time.",
					    .arranged = true,
					    .labels = {[COMMAND_OPEN] = "Fold", [COMMAND_SORT_RIGHT] = "Fold all"}};

static struct table *current_table(void *state, const struct scene *scene)
{
	struct waits_state *view = state;
	struct table *table = view->name ? &view->stacks.table : &view->table;

	table_list(table, scene, view->name ? &of_stacks : &of_waits, view);
	return table;
}

static char *title_of(const struct time_row *row)
{
	return string_format("%s%s%s", row->kind, *row->subject ? ": " : "", row->subject);
}

/* NULL goes back to the table. */
static void show_stacks_of(struct waits_state *view, const struct row *row)
{
	outline_deinit(&view->stacks);
	text_replace(&view->name, row ? row->name : NULL);
	free(view->title);
	view->title = row ? title_of(row->item) : NULL;
	view->key = row ? row->key : 0;
	view->table.version = 0;
}

static void deinit(void *state)
{
	struct waits_state *view = state;

	show_stacks_of(view, NULL);
	table_deinit(&view->table);
	drop_rows(view);
}

struct kind_time {
	const char *name;
	double seconds;
};

static int longer_first_but_idle_last(const void *first, const void *second)
{
	const struct kind_time *a = first, *b = second;

	return !strcmp(a->name, IDLE) - !strcmp(b->name, IDLE) ?: (a->seconds < b->seconds) - (a->seconds > b->seconds);
}

/* The sums of the table's rows, as "lock 2.10s  disk 0.40s  idle? 12.0s". */
static void draw_kinds(const struct time_rows *rows, struct pen pen)
{
	ARRAY(struct kind_time) kinds = {0};

	ARRAY_FOR_EACH (row, rows->all) {
		const char *name = time_group_is_idle(&row->group) ? IDLE : row->kind;
		size_t place = 0;

		while (place < kinds.count && strcmp(kinds.items[place].name, name) != 0)
			place++;
		if (place == kinds.count)
			*ARRAY_PUSH(kinds) = (struct kind_time){name};
		kinds.items[place].seconds += row->group.amount.seconds;
	}
	if (kinds.count)
		qsort(kinds.items, kinds.count, sizeof(*kinds.items), longer_first_but_idle_last);
	ARRAY_FOR_EACH (kind, kinds) {
		if (kind->seconds < LEAST_KIND_SECONDS)
			continue;
		pen_print(&pen, STYLE_LABEL, " %s ", kind->name);
		pen_put(&pen, STYLE_PLAIN, figure_in_sentence((struct value){kind->seconds}, UNIT_SECONDS).text);
		pen_skip(&pen, 1);
	}
	free(kinds.items);
}

static char *describe_stack(const struct scene *scene, const struct time_place *place)
{
	struct text_buffer buffer;
	FILE *stream = text_buffer_open(&buffer);

	for (size_t i = 0; i < place->depth && i < FRAMES_IN_DETAIL; i++)
		fprintf(stream, "%s%s", i ? " < " : "", scene_name(scene, place->frames[place->depth - 1 - i]->name));
	return text_buffer_close(&buffer);
}

static char *describe_elapsed(const struct scene *scene, struct elapsed elapsed)
{
	AUTO_FREE char *all = format_with_error(elapsed.all, UNIT_SECONDS);

	return string_format("%s under %s: %.2f CPU, %.2f queued, %.2f blocked", all,
			     scene_name(scene, elapsed.function->name), elapsed.cpu, elapsed.queued, elapsed.blocked);
}

static void describe_row(struct page *page, const struct scene *scene, const struct call_tree *cpu,
			 const struct time_group *group)
{
	const struct note *note = profile_find_note(scene->whole, NOTE_ON_WAITS);

	if (!group->heaviest) {
		page_define(page, NULL, 1, STYLE_PLAIN,
			    note ? note->text
				 : "The kernel counted this time, but no look at the threads showed where it went.");
		return;
	}
	AUTO_FREE char *seconds = format_with_error(time_amount_value(group->amount), UNIT_SECONDS);
	const char *line = time_place_line(&group->heaviest->place);
	AUTO_FREE char *time = string_format("%s, sampled through /proc, in %zu stack%s%s%s", seconds, group->stacks,
					     group->stacks == 1 ? "" : "s",
					     !line		  ? ""
					     : group->stacks == 1 ? ", at "
								  : ", most at ",
					     line ?: "");
	AUTO_FREE char *elapsed = describe_elapsed(scene, elapsed_under(scene->shown, cpu, group->owner));
	AUTO_FREE char *stack = describe_stack(scene, &group->heaviest->place);
	page_define(page, " Time", DETAIL_INDENT, STYLE_PLAIN, time);
	if (!frame_answers_for_nothing(group->owner->name, group->owner->module))
		page_define(page, " In all", DETAIL_INDENT, STYLE_PLAIN, elapsed);
	page_define(page, " Stack", DETAIL_INDENT, STYLE_PLAIN, stack);
}

static void draw_detail(const struct table *table, const struct scene *scene, const struct call_tree *cpu,
			struct area area)
{
	const struct row *row = table_selection(table);
	AUTO_FREE char *title = row ? title_of(row->item) : NULL;
	AUTO_FREE char *place = table_describe_place(table);
	struct page page = {.width = area.width};

	draw_rule(area_pen(area_take_top(&area, 1), 0), title ?: "", place);
	if (row)
		describe_row(&page, scene, cpu, &((const struct time_row *)row->item)->group);
	page_draw(&page, area);
	page_deinit(&page);
}

static void draw(void *state, const struct scene *scene, struct area area)
{
	struct waits_state *view = state;
	struct pen heading = area_pen(area_take_top(&area, area.height > 2), 0);

	if (view->name) {
		/* The indent depends on the width. */
		if (view->stacks.table.needs.width != area.width)
			view->stacks.table.version = 0;
		view->stacks.table.needs.width = area.width;
		pen_put(&heading, STYLE_LABEL, " Stacks of ");
		pen_put(&heading, STYLE_STRONG, view->title);
		table_draw(current_table(view, scene), scene, area, true);
		return;
	}
	struct area detail = area_take_bottom(&area, clamp(area.height - LEAST_TABLE_LINES, 0, DETAIL_LINES));
	struct table *table = current_table(view, scene);
	draw_kinds(&view->rows, heading);
	table_draw(table, scene, area, true);
	draw_detail(table, scene, &view->cpu, detail);
}

static void obey(void *state, const struct scene *scene, enum command command, struct input input)
{
	struct waits_state *view = state;
	struct table *table = current_table(view, scene);
	const struct row *row = table_selection(table);

	if (view->name && command == COMMAND_BACK && (input.key != PRESS_LEFT || !row)) {
		show_stacks_of(view, NULL);
	} else if (view->name) {
		outline_obey(&view->stacks, command, input);
	} else if (command == COMMAND_OPEN && row && ((const struct time_row *)row->item)->group.heaviest) {
		table_select(table, table->selected);
		show_stacks_of(view, row);
	} else {
		table_obey(table, command, input);
	}
}

static bool offers(const void *state, enum command command)
{
	return command == COMMAND_OPEN || (command == COMMAND_BACK && ((const struct waits_state *)state)->name);
}

static void explain(void *state, const struct scene *scene, struct page *help)
{
	static const char *const terms[][2] = {
		{"Waits", "Time blocked. Waiting for a CPU is kept apart, as the kind run queue"},
		{"The kernel",
		 "System calls and page faults are CPU time, and the row [kernel] of Functions holds it all"},
		{"In all", "The function's elapsed time with all that it calls, as a timer around it would show"},
		{"Source", "Each thread's total is the kernel's. Its split is sampled through /proc, with no stop"},
		{"Enter", "Show the stacks of the selected row; Esc goes back"},
	};

	(void)state;
	(void)scene;
	page_add_title(help, "Waits");
	page_define_all(help, terms, COUNT_OF(terms));
}

static bool is_empty(const struct scene *scene)
{
	const struct profile *run = scene->whole;

	return !map_count(&run->waits.rows) && !map_count(&run->kernel.rows) &&
	       !profile_find_note(run, NOTE_ON_WAITS) && tally_find(&run->total, Q_REAL_TIME);
}

const struct view waits_view = {
	.name = "Waits",
	.number = '9',
	.state_size = sizeof(struct waits_state),
	.deinit = deinit,
	.draw = draw,
	.obey = obey,
	.is_empty = is_empty,
	.table = current_table,
	.offers = offers,
	.explain = explain,
};
