#include "report/proginf/parts.h"

#include "model/events.h"
#include "model/parallel.h"
#include "model/python.h"
#include "model/ranking.h"
#include "report/text/names.h"
#include "report/text/prose.h"

#include <stdlib.h>
#include <string.h>

#define FUNCTION_ROWS 10
#define PYTHON_ROWS 10
#define THREAD_ROWS 8
#define PARALLEL_ROWS 12
#define EVENTS_PER_TABLE 3

/* The first column is always the time. */
struct table {
	const char *title;
	const struct column *columns;
	size_t count;
};

/* clang-format off */
#define TIME_COLUMN {.metric = METRIC_CPU_TIME, .heading = "TIME(s)", .width = 9, .decimals = 3}

static const struct column overview[] = {
	TIME_COLUMN,
	{COLUMN_FIGURE, .value = row_share_of_cpu_time, .unit = UNIT_PERCENT, .heading = "SHARE%", .width = 6,
	 .decimals = 1},
	{.metric = METRIC_CPI, .width = 6},
	{.metric = METRIC_VECTOR_OP_RATIO, .width = 6},
	{.metric = METRIC_MFLOPS},
	{.metric = METRIC_MISS_PERCENT, .width = 6},
	{.metric = METRIC_THROTTLE_PERCENT},
};

static const struct column ratios[] = {
	TIME_COLUMN,
	{.metric = METRIC_CPI},
	{.metric = METRIC_ICACHE_MISS_RATE},
	{.metric = METRIC_DCACHE_MISS_RATE},
	{.metric = METRIC_FETCH_DELAY},
	{.metric = METRIC_WRITEBACK_RATIO, .width = 5},
	{.metric = METRIC_ITLB_MISS_RATE},
	{.metric = METRIC_DTLB_MISS_RATE},
};

static const struct column parallel_times[] = {
	{.metric = METRIC_PARALLEL_TIME, .width = 9, .decimals = 3},
	{.metric = METRIC_SERIAL_TIME, .decimals = 3},
	{.metric = METRIC_IMBALANCE_TIME, .decimals = 3},
	{.metric = METRIC_OPENMP_LOCK_TIME, .width = 7, .decimals = 3},
};
/* clang-format on */

/* The rows that a table has no room for. */
struct rest {
	struct tally tally;
	size_t count;
};

static void print_heading(const struct page *page, const struct table *table, const char *names)
{
	fprintf(page->stream, "\n  %s\n", table->title);
	print_headings(page->stream, table->columns, table->count);
	fprintf(page->stream, "  %s\n", names);
}

/* Only a name that is itself too long gets a second line, against the right edge. */
static void print_name(FILE *stream, int room, const char *name, const char *detail)
{
	AUTO_FREE char *title = row_title(name, detail, room);

	fprintf(stream, "  %s\n", title);
	if (prose_width(name) <= room)
		return;
	AUTO_FREE char *longer = row_title(name, detail, REPORT_WIDTH - prose_width("  = "));
	fprintf(stream, "%*s= %s\n", REPORT_WIDTH - prose_width("= ") - prose_width(longer), "", longer);
}

static void print_row(struct page *page, const struct table *table, struct row row)
{
	int room = REPORT_WIDTH - 2;

	for (const struct column *column = table->columns; column < table->columns + table->count; column++)
		room -= print_cell(page->stream, column, column_value(column, page->profile, &row), &page->rows);
	print_name(page->stream, room > REPORT_WIDTH / 4 ? room : REPORT_WIDTH / 4, row.name, row.aside);
}

static void add_to_rest(struct rest *rest, const struct tally *row)
{
	tally_merge(&rest->tally, row, MERGE_IN_SEQUENCE);
	rest->count++;
}

static bool has_a_figure(const struct page *page, const struct table *table, const struct tally *row)
{
	for (size_t i = 1; i < table->count; i++)
		if (table->columns[i].kind == COLUMN_METRIC &&
		    value_known(metric_value(table->columns[i].metric, page->profile, row)))
			return true;
	return tally_find(row, Q_CPU_TIME);
}

static void finish_table(struct page *page, const struct table *table, struct rest *rest)
{
	AUTO_FREE char *name = string_format("[%zu more]", rest->count);

	if (has_a_figure(page, table, &rest->tally))
		print_row(page, table, (struct row){&rest->tally, name, ""});
	tally_deinit(&rest->tally);
}

static bool stands_for_uncovered_time(const struct function *function)
{
	return !*function->module &&
	       (!strcmp(function->name, FUNCTION_KERNEL) || !strcmp(function->name, FUNCTION_UNSAMPLED));
}

static void print_functions(struct page *page, const struct table *table)
{
	AUTO_FREE const struct function **functions = functions_by_cpu_time(page->profile);
	struct rest rest = {0};
	size_t named = 0;

	if (*functions)
		print_heading(page, table, "FUNCTION (MODULE)");
	for (const struct function **at = functions; *at; at++) {
		/* Some were never sampled: an exact run counted them, or they are only callers. */
		bool notable =
			tally_sum(&(*at)->tally, Q_CPU_TIME) > 0 || column_event_slot(&table->columns[1]) != NO_SLOT;

		if (!has_a_figure(page, table, &(*at)->tally))
			continue;
		if (stands_for_uncovered_time(*at) || (notable && named++ < FUNCTION_ROWS))
			print_row(page, table,
				  (struct row){&(*at)->tally, short_name(&page->names, (*at)->name),
					       module_to_print(*at)});
		else
			add_to_rest(&rest, &(*at)->tally);
	}
	finish_table(page, table, &rest);
}

/* Beside the other columns they would leave no room for names, so the table goes on below. */
static void print_function_events(struct page *page)
{
	const struct profile *profile = page->profile;

	for (int slot = 0; slot < EXTRA_EVENT_LIMIT;) {
		struct column columns[1 + EVENTS_PER_TABLE] = {TIME_COLUMN};
		struct event_heading headings[EXTRA_EVENT_LIMIT];
		size_t count = 1;

		for (; slot < EXTRA_EVENT_LIMIT && count < COUNT_OF(columns); slot++) {
			if (!profile->run.events[slot] || !tally_find(&profile->total, Q_EXTRA_EVENT + slot))
				continue;
			headings[slot] = event_heading(&profile->run, slot);
			columns[count++] = (struct column){.metric = METRIC_EXTRA_EVENT + slot,
							   .heading = headings[slot].text,
							   .width = EVENT_HEADING_WIDTH};
		}
		if (count > 1)
			print_functions(page, &(struct table){"Their events", columns, count});
	}
}

void print_function_table(struct page *page)
{
	print_functions(page, &(struct table){"Hottest functions", overview, COUNT_OF(overview)});
	print_function_events(page);
}

static void print_python_rows(struct page *page, const char *title, const char *names, bool lines)
{
	const struct table table = {title, overview, COUNT_OF(overview)};
	python_rows rows = python_rows_of(page->profile, lines);

	if (rows.count)
		print_heading(page, &table, names);
	for (size_t i = 0; i < rows.count && i < PYTHON_ROWS; i++) {
		const struct function *row = rows.items[i].row;

		print_row(page, &table,
			  (struct row){&row->python->tally, row->name,
				       lines ? rows.items[i].function->name : row->module});
	}
	free(rows.items);
}

void print_python_tables(struct page *page)
{
	print_python_rows(page, "Python functions, with all that they call", "FUNCTION (FILE)", false);
	print_python_rows(page, "Python lines, with all that they call", "LINE (FUNCTION)", true);
}

void print_function_ratios(struct page *page)
{
	print_functions(page, &(struct table){"Hottest functions", ratios, COUNT_OF(ratios)});
	print_function_events(page);
}

void print_parallel_table(struct page *page)
{
	AUTO_FREE const struct parallel_row **rows = parallel_rows_in_order(page->profile);
	const struct table table = {"OpenMP, in seconds; a region's SERIAL is the serial time just before it",
				    parallel_times, COUNT_OF(parallel_times)};
	size_t count = 0;

	if (*rows)
		print_heading(page, &table, "FUNCTION: KIND (LINE)");
	for (; rows[count]; count++) {
		AUTO_FREE char *title =
			parallel_row_title(rows[count], short_name(&page->names, rows[count]->function));
		AUTO_FREE char *place = parallel_row_place(rows[count]);

		if (count < PARALLEL_ROWS)
			print_row(page, &table, (struct row){&rows[count]->tally, title, place});
	}
	if (count > PARALLEL_ROWS)
		fprintf(page->stream, "  [%zu more]\n", count - PARALLEL_ROWS);
}

void print_thread_table(struct page *page)
{
	AUTO_FREE const struct thread **threads = threads_by_cpu_time(page->profile);
	const struct table table = {"Busiest threads", overview, COUNT_OF(overview)};
	struct rest rest = {0};

	if (*threads)
		print_heading(page, &table, "THREAD (TID)");
	for (size_t i = 0; threads[i]; i++) {
		AUTO_FREE char *tid = threads[i]->id.tid ? string_format("%d", threads[i]->id.tid) : string_copy("");

		if (i < THREAD_ROWS)
			print_row(page, &table, (struct row){&threads[i]->tally, threads[i]->name, tid});
		else
			add_to_rest(&rest, &threads[i]->tally);
	}
	finish_table(page, &table, &rest);
}
