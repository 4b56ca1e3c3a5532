#include "report/proginf/parts.h"

#include "model/metrics/elapsed.h"
#include "model/metrics/time_rows.h"
#include "report/text/names.h"
#include "report/text/prose.h"

#include <stdlib.h>
#include <string.h>

#define WAIT_ROWS 6
#define IDLE_ROWS 2
#define ELAPSED_ROWS 4
#define KIND_WIDTH 11
/* Of the elapsed time. */
#define NOTABLE_SHARE 0.02
#define LEAST_SECONDS 0.01

static const struct column columns[] = {
	{COLUMN_FIGURE, .unit = UNIT_SECONDS, .heading = "TIME(s)", .width = 9, .decimals = 3},
	{COLUMN_FIGURE, .unit = UNIT_RATIO, .heading = "THREADS", .width = 7, .decimals = 2},
};

/* What does not fit beside the function goes below it. */
static void print_row(struct page *page, const struct time_row *row)
{
	struct row cells = time_row_as_row(row, NULL);
	int used = print_cell(page->stream, &columns[0], time_amount_value(row->group.amount), &page->rows);

	used += print_cell(page->stream, &columns[1], time_row_threads(page->profile, &cells), &page->rows);
	used += fprintf(page->stream, "  %-*s  ", KIND_WIDTH, row->kind);
	AUTO_FREE char *name = name_clipped(short_name(&page->names, cells.name), REPORT_WIDTH - used, ELLIPSIS);
	const char *what = row->subject;
	AUTO_FREE char *clipped = prose_clipped(what, REPORT_WIDTH - prose_width("    ()"));
	int width = prose_width(clipped) + prose_width(" ()");

	fputs(name, page->stream);
	if (*what && used + prose_width(name) + width > REPORT_WIDTH)
		fprintf(page->stream, "\n%*s", used + width > REPORT_WIDTH ? REPORT_WIDTH - width : used, "");
	if (*what)
		fprintf(page->stream, " (%s)", clipped);
	fputc('\n', page->stream);
}

/* Idle threads alone are worth a table only if the whole program is idle, and a busy machine is not. */
static bool print_table(struct page *page, const char *title, struct time_rows rows)
{
	const struct tally *total = &page->profile->total;
	double elapsed = tally_sum(total, Q_REAL_TIME);
	bool mostly_idle = tally_runnable_time(total) < elapsed / 2, any_placed = false;
	size_t counts[2] = {0};

	ARRAY_FOR_EACH (row, rows.all) {
		bool idle = time_group_is_surely_idle(&row->group);
		double seconds = row->group.amount.seconds;

		any_placed |= row->group.heaviest && row->group.heaviest->place.kind != QUEUED_FOR_CPU &&
			      seconds >= NOTABLE_SHARE * elapsed && seconds >= LEAST_SECONDS && (!idle || mostly_idle);
	}
	if (any_placed) {
		fprintf(page->stream, "\n  %s\n", title);
		print_headings(page->stream, columns, COUNT_OF(columns));
		fprintf(page->stream, "  %-*s  FUNCTION (WHAT)\n", KIND_WIDTH, "KIND");
	}
	ARRAY_FOR_EACH (row, rows.all) {
		bool idle = time_group_is_idle(&row->group);

		if (any_placed && row->group.amount.seconds >= NOTABLE_SHARE / 2 * elapsed &&
		    counts[idle]++ < (idle ? IDLE_ROWS : WAIT_ROWS))
			print_row(page, row);
	}
	time_rows_deinit(&rows);
	return any_placed;
}

static void print_elapsed_times(struct page *page)
{
	static const struct column parts[] = {
		{COLUMN_FIGURE, .unit = UNIT_SECONDS, .heading = "TIME(s)", .width = 9, .decimals = 3},
		{COLUMN_FIGURE, .unit = UNIT_SECONDS, .heading = "CPU", .width = 8, .decimals = 3},
		{COLUMN_FIGURE, .unit = UNIT_SECONDS, .heading = "QUEUED", .width = 8, .decimals = 3},
		{COLUMN_FIGURE, .unit = UNIT_SECONDS, .heading = "BLOCKED", .width = 8, .decimals = 3},
	};
	elapsed_list list = elapsed_of_waiters(page->profile, ELAPSED_ROWS);

	ARRAY_FOR_EACH (row, list) {
		const double seconds[] = {row->cpu, row->queued, row->blocked};

		if (row->all.number < NOTABLE_SHARE / 2 * tally_sum(&page->profile->total, Q_REAL_TIME))
			break;
		if (row == list.items) {
			fputs("\n  Elapsed time of those functions with their callees, summed over threads\n",
			      page->stream);
			print_headings(page->stream, parts, COUNT_OF(parts));
			fputs("  FUNCTION\n", page->stream);
		}
		int used = print_cell(page->stream, &parts[0], row->all, &page->rows);
		for (size_t i = 0; i < COUNT_OF(seconds); i++)
			used += print_cell(page->stream, &parts[i + 1],
					   (struct value){seconds[i], .source = SOURCE_SAMPLED}, &page->rows);
		AUTO_FREE char *name =
			name_clipped(short_name(&page->names, row->function->name), REPORT_WIDTH - used - 2, ELLIPSIS);
		fprintf(page->stream, "  %s\n", name);
	}
	free(list.items);
}

void print_wait_tables(struct page *page)
{
	bool has_waits = print_table(page, "Longest waits", time_rows_of(page->profile, true, false));

	if (print_table(page, "Causes of system time", time_rows_of(page->profile, false, true)) || has_waits)
		print_elapsed_times(page);
}
