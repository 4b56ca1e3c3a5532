#include "ui/views/loops_table.h"

#include <string.h>
#include <zlib.h>

#define NAME_WIDTH 12

/* clang-format off */
#define FIGURE_COLUMNS \
	{COLUMN_FIGURE, .value = loop_share, .unit = UNIT_PERCENT, .width = 6, .decimals = 1, .rank = 1, \
	 .sorts_first = true, .heading = "SHARE%", .help = LOOP_SHARE_HELP}, \
	{COLUMN_FIGURE, .value = loop_time, .unit = UNIT_SECONDS, .width = 6, .decimals = 2, .rank = 4, \
	 .heading = "TIME", .help = LOOP_TIME_HELP}, \
	{.metric = METRIC_CPU_TIME, .rank = 9, .heading = "SELF", .help = "CPU time in its own instructions"}, \
	{.metric = METRIC_CPI, .rank = 2}, \
	{.metric = METRIC_VECTOR_OP_RATIO, .rank = 3}, \
	{.metric = METRIC_AVG_VECTOR_LENGTH, .ranks = {{0}, {11, 0, 0}}}, \
	{.metric = METRIC_MISS_PERCENT, .rank = 3}, \
	{.metric = METRIC_BRANCH_MISS_TIME, .ranks = {{0}, {10, 10, 4}}}, \
	{.metric = METRIC_GB_PER_SECOND, .ranks = {{0}, {0, 8, 0}}}, \
	{.metric = METRIC_TRIP_COUNT, .value = loop_trip_count, .rank = 6}, \
	{.metric = METRIC_LINE_USE_PERCENT, .value = loop_line_use, .ranks = {{0}, {7, 4, 7}}}, \
	{COLUMN_FIGURE, .value = loop_gain, .unit = UNIT_SECONDS, .width = 6, .decimals = 2, .rank = 5, \
	 .heading = "GAIN", .help = LOOP_GAIN_HELP}, \
	{COLUMN_TEXT, .text = loop_strides_text, .width = 10, .ranks = {{0}, {8, 5, 8}}, .heading = "STRIDES", \
	 .help = LOOP_STRIDES_HELP}, \
	{COLUMN_TEXT, .text = loop_cause_text, .width = 16, .rank = 3, .heading = "CAUSE", .help = LOOP_CAUSE_HELP}

static const struct column columns[] = {
	FIGURE_COLUMNS,
	{COLUMN_TEXT, .text = loop_place_text, .width = 19, .growth = 2, .rank = 1, .heading = "LOOP",
	 .help = "The line of its statement; without debug information, its address"},
	{COLUMN_NAME, .growth = 3, .rank = 1, .heading = "FUNCTION", .help = "The function whose code holds the loop"},
	{COLUMN_ASIDE, .width = 10, .growth = 1, .rank = 12, .heading = "MODULE",
	 .help = "The program or library that holds the function"},
};

static const struct column columns_in_a_function[] = {
	FIGURE_COLUMNS,
	{COLUMN_NAME, .growth = 1, .rank = 1, .heading = "LOOP"},
};
/* clang-format on */

struct choice {
	struct advised_loops *loops;
	const char *function, *module;
};

void loops_table_deinit(struct loops_table *table)
{
	table_deinit(&table->table);
	advised_loops_deinit(&table->loops);
}

/* The same whichever part is the hottest, and once the loop has a line. */
static uint64_t key_of(const struct source_loop *loop)
{
	const struct loop *first = loop->hottest;

	ARRAY_FOR_EACH (part, loop->parts)
		first = (*part)->offset < first->offset ? *part : first;
	/* Each generated function is a file of its own, so offsets recur within one module. */
	AUTO_FREE char *owner = string_format("%s\n%s", first->module, first->function);
	return first->offset + ((uint64_t)crc32_z(0, (const Bytef *)owner, strlen(owner)) << 32);
}

static void add_loops(struct table *table, const struct scene *scene, const void *context)
{
	const struct choice *choice = context;

	advised_loops_deinit(choice->loops);
	*choice->loops = advised_loops_of(scene->shown, scene->whole);
	ARRAY_FOR_EACH (loop, choice->loops->all) {
		struct row row = advised_loop_row(loop);

		row.key = key_of(loop->in_run);
		if (!choice->function)
			table_add(table, row);
		else if (!strcmp(row.name, choice->function) && !strcmp(row.aside, choice->module))
			table_add(table, (struct row){row.tally, loop->place, "", .item = loop, .key = row.key});
	}
}

static const struct table_kind of_all = {{columns, COUNT_OF(columns), RANKED_AS_FUNCTIONS},
					 NAME_WIDTH,
					 .add_rows = add_loops,
					 .if_empty = "No loop has run in this time."};
static const struct table_kind of_one = {{columns_in_a_function, COUNT_OF(columns_in_a_function), RANKED_AS_FUNCTIONS},
					 20,
					 .add_rows = add_loops,
					 .if_empty = "None of its loops has run in this time."};

struct table *loops_table_list(struct loops_table *table, const struct scene *scene, const char *function,
			       const char *module)
{
	table_list(&table->table, scene, function ? &of_one : &of_all,
		   &(struct choice){&table->loops, function, module});
	return &table->table;
}

const struct advised_loop *loops_table_selection(const struct loops_table *table)
{
	const struct row *row = table_selection(&table->table);

	return row ? row->item : NULL;
}
