#include "report/proginf/loops.h"

#include "model/advice/advised_loops.h"
#include "report/proginf/parts.h"
#include "report/text/names.h"
#include "report/text/prose.h"

#include <string.h>

#define BRIEF_ROWS 10
#define BRIEF_SHARE 0.02
#define FULL_ROWS 100
#define FULL_SHARE 0.005
#define TEXT_LIMIT 48 /* columns, in one cell */

/* clang-format off */
#define TIME_COLUMNS \
	{COLUMN_FIGURE, .value = loop_time, .unit = UNIT_SECONDS, .heading = "TIME(s)", .width = 9, .decimals = 3}, \
	{COLUMN_FIGURE, .value = loop_share, .unit = UNIT_PERCENT, .heading = "SHARE%", .width = 6, .decimals = 1}
#define SPEED_COLUMNS \
	{.metric = METRIC_CPI, .width = 6}, \
	{.metric = METRIC_VECTOR_OP_RATIO, .width = 6}, \
	{.metric = METRIC_MISS_PERCENT, .width = 6}

static const struct column brief_columns[] = {TIME_COLUMNS, SPEED_COLUMNS};

static const struct column full_columns[] = {
	TIME_COLUMNS,
	{.metric = METRIC_CPU_TIME, .heading = "SELF(s)", .width = 9, .decimals = 3},
	SPEED_COLUMNS,
	{.metric = METRIC_BRANCH_MISS_TIME, .heading = "BRANCH(s)", .width = 9, .decimals = 3},
	{.metric = METRIC_TRIP_COUNT, .width = 8},
	{.metric = METRIC_LINE_USE_PERCENT, .width = 6},
	{COLUMN_FIGURE, .value = loop_gain, .unit = UNIT_SECONDS, .heading = "GAIN(s)", .width = 8, .decimals = 2},
	{COLUMN_TEXT, .text = loop_strides_text, .heading = "STRIDES"},
	{COLUMN_TEXT, .text = loop_cause_text, .heading = "CAUSE"},
	{COLUMN_TEXT, .text = loop_place_text, .heading = "LOOP"},
};
/* clang-format on */

static size_t count_rows(const struct page *page, const struct advised_loops *loops, size_t limit, double share)
{
	double least = share * tally_sum(&page->profile->total, Q_CPU_TIME);
	size_t count = 0;

	while (count < loops->all.count && count < limit && loop_seconds(&loops->all.items[count].loop->tally) >= least)
		count++;
	return count;
}

/* Without a line, only the function says where it is; with one, the function gives way. */
static void print_brief_row(struct page *page, const struct advised_loop *loop)
{
	struct row row = advised_loop_row(loop);
	int room = REPORT_WIDTH - 2;

	for (size_t i = 0; i < COUNT_OF(brief_columns); i++)
		room -= print_cell(page->stream, &brief_columns[i],
				   column_value(&brief_columns[i], page->profile, &row), &page->rows);
	AUTO_FREE char *title = row_title(loop->place, short_name(&page->names, row.name), room);
	fprintf(page->stream, "  %s\n", title);
}

void print_loop_table(struct page *page)
{
	struct advised_loops loops = advised_loops_of(page->profile, page->profile);
	size_t count = count_rows(page, &loops, BRIEF_ROWS, BRIEF_SHARE);

	if (count) {
		fputs("\n  Hottest loops\n", page->stream);
		print_headings(page->stream, brief_columns, COUNT_OF(brief_columns));
		fputs("  LOOP (FUNCTION)\n", page->stream);
	}
	for (size_t i = 0; i < count; i++)
		print_brief_row(page, &loops.all.items[i]);
	advised_loops_deinit(&loops);
}

static char *cell_text(const struct column *column, const struct advised_loop *loop)
{
	struct row row = advised_loop_row(loop);
	const char *text = column->text(&row);

	return prose_clipped(*text ? text : "-", TEXT_LIMIT);
}

static int width_needed(const struct column *column, const struct advised_loop *loops, size_t count)
{
	int width = prose_width(column->heading);

	for (size_t i = 0; i < count; i++) {
		AUTO_FREE char *text = cell_text(column, &loops[i]);

		width = prose_width(text) > width ? prose_width(text) : width;
	}
	return width;
}

static void print_text(FILE *stream, const char *text, int width)
{
	fprintf(stream, "  %s%*s", text, width - prose_width(text), "");
}

static void print_full_row(struct page *page, const struct advised_loop *loop, const int *widths)
{
	struct row row = advised_loop_row(loop);
	const char *module = module_to_print(&(struct function){(char *)row.name, (char *)row.aside});

	for (size_t i = 0; i < COUNT_OF(full_columns); i++) {
		const struct column *column = &full_columns[i];
		AUTO_FREE char *text = column->text ? cell_text(column, loop) : NULL;

		if (text)
			print_text(page->stream, text, widths[i]);
		else if (column->value == loop_gain && !loop->advice.kind)
			print_text_cell(page->stream, column, "-");
		else
			print_cell(page->stream, column, column_value(column, page->profile, &row), &page->rows);
	}
	fprintf(page->stream, *module ? "  %s (%s)\n" : "  %s%s\n", short_name(&page->names, row.name), module);
}

static void print_full_table(struct page *page, const struct advised_loop *loops, size_t count)
{
	int widths[COUNT_OF(full_columns)] = {0};

	for (size_t i = 0; i < COUNT_OF(full_columns); i++)
		if (full_columns[i].text)
			print_text(page->stream, full_columns[i].heading,
				   widths[i] = width_needed(&full_columns[i], loops, count));
		else
			print_headings(page->stream, &full_columns[i], 1);
	fputs("  FUNCTION (MODULE)\n", page->stream);
	for (size_t i = 0; i < count; i++)
		print_full_row(page, &loops[i], widths);
}

static void print_rest(const struct page *page, const struct advised_loops *loops, size_t shown)
{
	double seconds = 0;

	for (size_t i = shown; i < loops->all.count; i++)
		seconds += loop_seconds(&loops->all.items[i].loop->tally);
	if (shown >= loops->all.count)
		return;
	print_text_cell(page->stream, &full_columns[0],
			figure_of((struct value){seconds}, column_format(&full_columns[0], NOTATION_PLAIN)).text);
	fprintf(page->stream, "  [%zu more]\n", loops->all.count - shown);
}

static void print_causes(const struct page *page, const struct advised_loop *loops, size_t count)
{
	const char *heading = "\n  Causes and remedies\n";

	for (const struct advised_loop *loop = loops; count && loop < loops + count; loop++) {
		if (!loop->advice.kind)
			continue;
		AUTO_FREE char *name = name_clipped(short_name(&page->names, loop->loop->hottest->function),
						    REPORT_WIDTH / 2, ELLIPSIS);
		AUTO_FREE char *text = advice_text(&loop->advice, (struct advice_wording){.name = name});
		AUTO_FREE char *sentence = string_format("%s.", text);

		fputs(heading, page->stream);
		heading = "";
		prose_print(page->stream, '*', sentence);
	}
}

char *loops_text(const struct profile *profile, bool full_names)
{
	struct text_buffer text;
	struct page page = {.stream = text_buffer_open(&text), .profile = profile};
	struct advised_loops loops = advised_loops_of(profile, profile);
	size_t count = count_rows(&page, &loops, FULL_ROWS, FULL_SHARE);

	if (!full_names)
		short_names_add(&page.names, profile);
	fputs("            ********  Loops  ********\n", page.stream);
	print_metric(&page, METRIC_CPU_TIME);
	fputc('\n', page.stream);
	if (loops.all.count) {
		print_full_table(&page, loops.all.items, count);
		print_rest(&page, &loops, count);
		fputc('\n', page.stream);
		prose_print(
			page.stream, '-',
			"TIME includes what a loop calls, and SELF does not. Neither includes the loops inside it. "
			"TRIPS are iterations of the machine loop each time it is entered, USE% is the share of each "
			"fetched cache line that is used, and STRIDES are in bytes. A loop with no line is known by "
			"its address; build with -g.");
	} else {
		prose_print(page.stream, '*', reason_for_no_loops(profile));
	}
	print_causes(&page, loops.all.items, count);
	advised_loops_deinit(&loops);
	print_notes(&page);
	return text_buffer_close(&text);
}
