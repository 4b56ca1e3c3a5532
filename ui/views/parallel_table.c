#include "ui/views/parallel_table.h"

#include "model/advice/openmp.h"

#include <stdlib.h>

#define NAME_WIDTH 24

static struct value share_of_elapsed_time(const struct profile *profile, const struct row *row)
{
	struct value seconds = profile_value(profile, row->tally, parallel_row_measure(row->item));

	return value_percent(seconds, profile_value(profile, &profile->total, Q_OPENMP_TIME), "no time has passed");
}

/* clang-format off */
static const struct column columns[] = {
	{COLUMN_FIGURE, .value = share_of_elapsed_time, .unit = UNIT_PERCENT, .width = 6, .decimals = 1, .rank = 1,
	 .sorts_first = true, .heading = "TIME%", .help = "Its own time, as a share of the elapsed time"},
	{.metric = METRIC_PARALLEL_TIME, .rank = 2},
	{.metric = METRIC_SERIAL_TIME, .rank = 2},
	{.metric = METRIC_IMBALANCE_TIME, .rank = 1},
	{.metric = METRIC_IMBALANCE_PERCENT, .rank = 4},
	{.metric = METRIC_OPENMP_LOCK_TIME, .rank = 5},
	{.metric = METRIC_TEAM_SIZE, .rank = 7},
	{COLUMN_NAME, .growth = 3, .rank = 1, .heading = "OPENMP",
	 .help = "The function with a parallel region, serial code, or a wait for a lock"},
	{COLUMN_ASIDE, .width = 16, .wish = 20, .growth = 1, .rank = 1, .heading = "LINE",
	 .help = "That of the pragma, loop or call; without debug information, its place in its file"},
};
/* clang-format on */

static void forget_texts(struct parallel_table *parallel)
{
	ARRAY_FOR_EACH (text, parallel->texts)
		free(*text);
	parallel->texts.count = 0;
}

static const char *keep(struct parallel_table *parallel, char *text)
{
	*ARRAY_PUSH(parallel->texts) = text;
	return text;
}

static void add_rows(struct table *table, const struct scene *scene, const void *context)
{
	struct parallel_table *parallel = (struct parallel_table *)context;
	AUTO_FREE const struct parallel_row **rows = parallel_rows_in_order(scene->shown);

	forget_texts(parallel);
	for (const struct parallel_row **at = rows; *at; at++)
		table_add(table,
			  (struct row){&(*at)->tally,
				       keep(parallel, parallel_row_title(*at, scene_name(scene, (*at)->function))),
				       keep(parallel, parallel_row_place(*at)), .item = *at, .key = (*at)->offset});
}

static struct advice advise_on_row(const struct profile *profile, const struct row *row)
{
	return advice_for_parallel_row(profile, row->item);
}

void parallel_table_deinit(struct parallel_table *parallel)
{
	table_deinit(&parallel->table);
	forget_texts(parallel);
	free(parallel->texts.items);
}

struct table *parallel_table_list(struct parallel_table *parallel, const struct scene *scene)
{
	static const struct table_kind kind = {
		{columns, COUNT_OF(columns), RANKED_AS_FUNCTIONS},
		NAME_WIDTH,
		.add_rows = add_rows,
		.advise = advise_on_row,
		.if_empty = "No parallel region or serial code has been sampled in this time."};

	table_list(&parallel->table, scene, &kind, parallel);
	return &parallel->table;
}
