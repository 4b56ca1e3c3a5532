#include "ui/widgets/table.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <unicase.h>
#include <uninorm.h>

static void forget_anchor(struct table *table)
{
	free(table->anchor.name);
	free(table->anchor.module);
	table->anchor = (struct row_identity){0};
	table->anchored = false;
}

void table_deinit(struct table *table)
{
	forget_anchor(table);
	free(table->folded_filter);
	free(table->rows.items);
	*table = (struct table){0};
}

int table_length(const struct table *table)
{
	return (int)table->rows.count;
}

const struct row *table_selection(const struct table *table)
{
	return table->rows.count ? &table->rows.items[table->selected] : NULL;
}

void table_select(struct table *table, int index)
{
	table->selected = clamp(index, 0, table_length(table) - 1);
	const struct row *row = table_selection(table);
	if (!row)
		return;
	forget_anchor(table);
	table->anchored = true;
	if (row->thread)
		table->anchor.thread = row->thread->id;
	else
		table->anchor = (struct row_identity){.id = row->id,
						      .key = row->key,
						      .name = string_copy(row->name),
						      .module = string_copy(row->aside)};
}

static bool is_row(const struct row_identity *identity, const struct row *row)
{
	if (row->thread)
		return memcmp(&row->thread->id, &identity->thread, sizeof(identity->thread)) == 0;
	if (row->id || row->key)
		return row->id == identity->id && row->key == identity->key;
	return strcmp(row->name, identity->name) == 0 && strcmp(row->aside, identity->module) == 0;
}

/* While its row is away the selection keeps its place, and it goes back when the row returns. */
static void find_selection(struct table *table)
{
	table->selected = table->anchored ? clamp(table->selected, 0, table_length(table) - 1) : 0;
	for (int i = 0; table->anchored && i < table_length(table); i++)
		if (is_row(&table->anchor, &table->rows.items[i]))
			table->selected = i;
}

static char *fold_case(const char *text)
{
	size_t size;

	return (char *)u8_casefold((const uint8_t *)text, strlen(text) + 1, NULL, UNINORM_NFC, NULL, &size);
}

static bool is_ascii(const char *text)
{
	while (*text && !(*text & 0x80))
		text++;
	return !*text;
}

static bool contains(const char *text, const char *folded_filter)
{
	/* Folding is too slow for thousands of names at every key. */
	if (is_ascii(text))
		return strcasestr(text, folded_filter);
	AUTO_FREE char *folded = fold_case(text);
	return folded && strstr(folded, folded_filter);
}

bool table_filter_passes(const struct table *table, const char *name, const char *aside)
{
	return !table->folded_filter || contains(name, table->folded_filter) || contains(aside, table->folded_filter);
}

static bool passes(const struct table *table, const struct row *row)
{
	const struct column_set *set = &table->kind->set;
	char id[16];

	for (const struct column *column = set->columns; column < set->columns + set->count; column++)
		if (column->text && table_filter_passes(table, column->text(row), ""))
			return true;
	if (table_filter_passes(table, row->name, row->thread ? "" : row->aside))
		return true;
	snprintf(id, sizeof(id), "%d", row->id);
	return row->id && strncmp(id, table->filter, strlen(table->filter)) == 0;
}

static void apply_filter(struct table *table)
{
	size_t kept = 0;

	table->unfiltered_count = table_length(table);
	ARRAY_FOR_EACH (row, table->rows)
		if (passes(table, row))
			table->rows.items[kept++] = *row;
	table->rows.count = kept;
}

bool table_sorts_descending(const struct table *table)
{
	bool most_first = !column_is_text(table->sort) && table->sort->kind != COLUMN_ID;

	return most_first != table->reversed;
}

const char *row_text(const struct row *row, const struct column *column)
{
	if (!column_is_text(column))
		return NULL;
	if (column->text)
		return column->text(row);
	return column->kind == COLUMN_NAME ? row->name : row->aside;
}

/* A row with what it is sorted by, worked out once. */
struct sorted_row {
	struct row row;
	const char *text;
	double number, cpu_time;
};

static int compare_numbers(double a, double b)
{
	return (a > b) - (a < b);
}

/* Missing figures go last in either direction. Ties are broken fully, so that equal rows do not swap places. */
static int compare_rows(const void *first, const void *second, void *descending)
{
	const struct sorted_row *a = first, *b = second;
	int order = !!isnan(a->number) - !!isnan(b->number);

	if (order)
		return order;
	order = a->text ? strverscmp(a->text, b->text) : compare_numbers(a->number, b->number);
	if (order)
		return *(bool *)descending ? -order : order;
	order = compare_numbers(b->cpu_time, a->cpu_time);
	if (order)
		return order;
	if (a->row.id != b->row.id)
		return compare_numbers(a->row.id, b->row.id);
	order = strverscmp(a->row.name, b->row.name);
	return order ? order : strcmp(a->row.aside, b->row.aside);
}

static void sort_rows(struct table *table, const struct profile *profile)
{
	bool descending = table_sorts_descending(table);
	AUTO_FREE struct sorted_row *sorted = reallocate(NULL, table->rows.count + 1, sizeof(*sorted));

	for (size_t i = 0; i < table->rows.count; i++) {
		const struct row *row = &table->rows.items[i];
		struct value value = column_value(table->sort, profile, row);

		sorted[i] =
			(struct sorted_row){*row, row_text(row, table->sort), value_known(value) ? value.number : NAN,
					    tally_sum(row->tally, Q_CPU_TIME)};
	}
	qsort_r(sorted, table->rows.count, sizeof(*sorted), compare_rows, &descending);
	for (size_t i = 0; i < table->rows.count; i++)
		table->rows.items[i] = sorted[i].row;
}

void table_add(struct table *table, struct row row)
{
	*ARRAY_PUSH(table->rows) = row;
}

/* Like the other needs it only grows, so that columns hold still while rows come and go. */
static void notice_counted_calls(struct table *table, const struct profile *profile)
{
	for (size_t i = 0; i < table->rows.count && !table->needs.calls_counted; i++) {
		struct value calls = metric_value(METRIC_CALLS, profile, table->rows.items[i].tally);

		table->needs.calls_counted = value_known(calls) && calls.source != SOURCE_ESTIMATED;
	}
}

static void arrange(struct table *table, const struct profile *profile)
{
	if (!table->sort || !column_applies(table->sort, &table->needs)) {
		table->sort = column_default_sort(table->needs.set);
		table->reversed = false;
	}
	apply_filter(table);
	sort_rows(table, profile);
}

void table_list(struct table *table, const struct scene *scene, const struct table_kind *kind, const void *context)
{
	struct layout_needs *needs = &table->needs;

	if (table->version == scene->figures->version && needs->mode == scene->mode)
		return;
	table->version = scene->figures->version;
	table->kind = kind;
	needs->set = &kind->set;
	needs->mode = scene->mode;
	needs->name_width = larger(needs->name_width, kind->name_width);
	for (int slot = 0; slot < EXTRA_EVENT_LIMIT; slot++)
		if (scene->whole->run.events[slot])
			needs->events[slot] = event_heading(&scene->whole->run, slot);

	table->rows.count = 0;
	kind->add_rows(table, scene, context);
	notice_counted_calls(table, scene->shown);
	if (!kind->arranged)
		arrange(table, scene->shown);
	find_selection(table);
	layout_columns(&table->layout, *needs);
}

void table_set_width(struct table *table, int width)
{
	table->needs.width = width;
	layout_columns(&table->layout, table->needs);
}

void table_set_filter(struct table *table, const char *filter)
{
	snprintf(table->filter, sizeof(table->filter), "%s", filter);
	free(table->folded_filter);
	table->folded_filter = *table->filter ? fold_case(table->filter) : NULL;
	table->version = 0;
}

/* Choosing the column that it is already sorted by reverses the order. */
static void sort_by(struct table *table, const struct column *column)
{
	if (table->kind->arranged)
		return;
	table->reversed = column == table->sort && !table->reversed;
	table->sort = column;
	table->version = 0;
}

static void step_sort(struct table *table, int step)
{
	const struct layout *layout = &table->layout;
	int index = step > 0 ? -1 : 0;

	for (int i = 0; i < layout->count; i++)
		if (layout->columns[i].column == table->sort)
			index = i;
	sort_by(table, layout->columns[(index + step + layout->count) % layout->count].column);
}

int table_row_at(const struct table *table, int line)
{
	int shown = line - table->heading_line - 1;

	return shown >= 0 && shown < table->visible_count && table->top + shown < table_length(table)
		       ? table->top + shown
		       : -1;
}

static void click(struct table *table, struct input input)
{
	int row = table_row_at(table, input.row), index = table->layout.count - 1;

	while (index > 0 && input.column < table->layout.columns[index].start)
		index--;
	if (input.row == table->heading_line)
		sort_by(table, table->layout.columns[index].column);
	else if (row >= 0)
		table_select(table, row);
}

void table_obey(struct table *table, enum command command, struct input input)
{
	int lines;

	if (command_distance(command, table->visible_count, &lines)) {
		if (abs(lines) > 1)
			table->top = clamp(table->top + lines, 0, table_length(table));
		table_select(table, table->selected + lines);
	} else if (command == COMMAND_SORT_LEFT || command == COMMAND_SORT_RIGHT) {
		step_sort(table, command == COMMAND_SORT_LEFT ? -1 : 1);
	} else if (command == COMMAND_REVERSE) {
		sort_by(table, table->sort);
	} else if (command == COMMAND_CLICK) {
		click(table, input);
	}
}
