#include "report/proginf_parts.h"

#include "report/prose.h"
#include "report/ranking.h"

#include <string.h>

#define FUNCTION_ROWS 10
#define THREAD_ROWS 8
#define TIME_WIDTH 9
#define SHARE_WIDTH 6

static const struct column {
	enum metric_id metric;
	int width, decimals;
} columns[] = {
	{METRIC_CPI, 6, 2},	     {METRIC_VECTOR_OP_RATIO, 6, 1},  {METRIC_MFLOPS, 7, 0},
	{METRIC_MISS_PERCENT, 6, 1}, {METRIC_THROTTLE_PERCENT, 5, 1},
};

/* The rows that a table has no room for. */
struct rest {
	struct tally tally;
	size_t count;
};

static void print_heading(const struct page *page, const char *title, const char *names)
{
	fprintf(page->stream, "\n  %s\n %*s %*s", title, TIME_WIDTH, "TIME(s)", SHARE_WIDTH, "SHARE%");
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		fprintf(page->stream, " %*s", columns[i].width, metric_info(columns[i].metric)->column);
	fprintf(page->stream, "  %s\n", names);
}

static int print_cell(struct page *page, struct column column, struct value value)
{
	const char *mark = value.source == SOURCE_ESTIMATED ? "~" : "";
	AUTO_FREE char *text =
		value_known(value) ? string_format("%s%.*f", mark, column.decimals, value.number) : string_copy("n/a");

	note_row_value(page, column.metric, value);
	return fprintf(page->stream, " %*s", column.width, text);
}

/* What does not fit beside the figures goes on a line of its own, against the right edge. */
static void print_name(FILE *stream, int room, const char *name, const char *detail)
{
	AUTO_FREE char *short_detail = prose_clipped(detail, REPORT_WIDTH / 3);
	AUTO_FREE char *suffix = *detail ? string_format(" (%s)", short_detail) : string_copy("");

	if (prose_width(name) + prose_width(suffix) <= room) {
		fprintf(stream, "  %s%s\n", name, suffix);
		return;
	}
	AUTO_FREE char *start = prose_clipped(name, room);
	AUTO_FREE char *longer = prose_clipped(name, REPORT_WIDTH - prose_width("  = ") - prose_width(suffix));
	AUTO_FREE char *below = strcmp(start, name) ? string_format("= %s%s", longer, suffix) : string_copy(suffix + 1);
	int indent = REPORT_WIDTH - (prose_width(below) > room ? prose_width(below) : room);
	fprintf(stream, "  %s\n%*s%s\n", start, indent, "", below);
}

static void print_row(struct page *page, const struct tally *row, const char *name, const char *detail)
{
	const struct profile *profile = page->profile;
	struct value time = metric_value(METRIC_CPU_TIME, profile, row);
	struct value share =
		value_percent(time, metric_value(METRIC_CPU_TIME, profile, &profile->total), "no CPU time");
	int used = print_cell(page, (struct column){METRIC_CPU_TIME, TIME_WIDTH, 3}, time);

	used += print_cell(page, (struct column){METRIC_CPU_TIME, SHARE_WIDTH, 1}, share);
	for (size_t i = 0; i < COUNT_OF(columns); i++)
		used += print_cell(page, columns[i], metric_value(columns[i].metric, profile, row));
	int room = REPORT_WIDTH - used - 2;
	print_name(page->stream, room > REPORT_WIDTH / 4 ? room : REPORT_WIDTH / 4, name, detail);
}

static void add_to_rest(struct rest *rest, const struct tally *row)
{
	tally_merge(&rest->tally, row, MERGE_IN_SEQUENCE);
	rest->count++;
}

static void finish_table(struct page *page, struct rest *rest)
{
	AUTO_FREE char *name = string_format("[%zu more]", rest->count);

	if (rest->count)
		print_row(page, &rest->tally, name, "");
	tally_deinit(&rest->tally);
}

static bool stands_for_uncovered_time(const struct function *function)
{
	return !*function->module &&
	       (!strcmp(function->name, FUNCTION_KERNEL) || !strcmp(function->name, FUNCTION_UNSAMPLED));
}

/* Code with no symbol is called module+offset, which says the module already. */
static const char *module_to_print(const struct function *function)
{
	size_t length = strlen(function->module);

	return !strncmp(function->name, function->module, length) && function->name[length] == '+' ? ""
												   : function->module;
}

void print_function_table(struct page *page)
{
	AUTO_FREE const struct function **functions = functions_by_cpu_time(page->profile);
	struct rest rest = {0};
	size_t named = 0;

	if (*functions)
		print_heading(page, "Hottest functions", "FUNCTION (MODULE)");
	for (const struct function **at = functions; *at; at++) {
		/* An exact run also counts functions that were never sampled. */
		if (stands_for_uncovered_time(*at) ||
		    (tally_find(&(*at)->tally, Q_CPU_TIME) && named++ < FUNCTION_ROWS))
			print_row(page, &(*at)->tally, (*at)->name, module_to_print(*at));
		else
			add_to_rest(&rest, &(*at)->tally);
	}
	finish_table(page, &rest);
}

void print_thread_table(struct page *page)
{
	AUTO_FREE const struct thread **threads = threads_by_cpu_time(page->profile);
	struct rest rest = {0};

	if (*threads)
		print_heading(page, "Busiest threads", "THREAD (TID)");
	for (size_t i = 0; threads[i]; i++) {
		AUTO_FREE char *tid = threads[i]->id.tid ? string_format("%d", threads[i]->id.tid) : string_copy("");

		if (i < THREAD_ROWS)
			print_row(page, &threads[i]->tally, threads[i]->name, tid);
		else
			add_to_rest(&rest, &threads[i]->tally);
	}
	finish_table(page, &rest);
}
