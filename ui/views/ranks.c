/* The ranks of an MPI job and how unevenly they work, and inside one, the functions that call MPI. */
#include "model/ranks.h"
#include "ui/views/view.h"
#include "ui/widgets/page.h"
#include "ui/widgets/table_drawing.h"

#include <math.h>
#include <stdlib.h>

#define RANK_NAME_WIDTH 6
#define FUNCTION_NAME_WIDTH 20
#define NOTABLE_IMBALANCE 10	 /* percent */
#define NEGLIGIBLE_OVERLAP 0.001 /* of the elapsed time */

/* A row's item. */
struct rank_row {
	const struct rank *rank;
	struct rank_name name;
	double most_mpi, most_idle; /* the seconds of its thread with the most */
};

struct ranks_state {
	struct table ranks, callers;
	struct map rows; /* struct rank_row, by the rank's id */
	struct map sums; /* struct cell: each caller over the threads of the rank that is open */
	struct rank_id owner;
	bool inside;
};

/*
 * The elapsed time in which any thread of the rank was there. Threads may take turns or overlap, so it lies between the
 * time of the one with the most and their sum.
 */
static struct value elapsed_in(const struct profile *profile, const struct rank_row *row, enum quantity part)
{
	struct value time = profile_value(profile, &row->rank->tally, part);
	double elapsed = tally_sum(&row->rank->tally, Q_REAL_TIME), high = fmin(time.number, elapsed);
	double low = part == Q_MPI_TIME ? row->most_mpi : row->most_idle;
	double doubt = low > 0 && high - low > NEGLIGIBLE_OVERLAP * elapsed ? (high - low) / 2 : 0;

	time.number = high - doubt;
	time.error += doubt;
	time.source = doubt ? SOURCE_ESTIMATED : time.source;
	return time;
}

static struct value mpi_percent(const struct profile *profile, const struct row *row, enum quantity part)
{
	return value_percent(elapsed_in(profile, row->item, part), profile_value(profile, row->tally, Q_REAL_TIME),
			     "no time has passed");
}

static struct value comm_percent(const struct profile *profile, const struct row *row)
{
	return mpi_percent(profile, row, Q_MPI_TIME);
}

static struct value idle_percent(const struct profile *profile, const struct row *row)
{
	return mpi_percent(profile, row, Q_MPI_IDLE_TIME);
}

/* Ranks that wait by spinning all use the same CPU time, so only this tells them apart. */
static struct value work_of(const struct profile *profile, const struct rank_row *row)
{
	return value_sum(profile_value(profile, &row->rank->tally, Q_REAL_TIME),
			 value_scale(elapsed_in(profile, row, Q_MPI_TIME), -1));
}

static struct value work_seconds(const struct profile *profile, const struct row *row)
{
	return work_of(profile, row->item);
}

static struct value work_percent(const struct profile *profile, const struct row *row)
{
	return value_percent(work_of(profile, row->item), profile_value(profile, &profile->total, Q_REAL_TIME),
			     "no time has passed");
}

static struct value average_length(const struct profile *profile, const struct row *row)
{
	return value_ratio(profile_value(profile, row->tally, Q_MPI_BYTES),
			   profile_value(profile, row->tally, Q_MPI_COUNT), "no messages");
}

/* clang-format off */
static const struct column rank_columns[] = {
	{COLUMN_NAME, .rank = 1, .sorts_first = true, .heading = "RANK", .help = "Universe and rank"},
	{COLUMN_FIGURE, .value = work_seconds, .unit = UNIT_SECONDS, .width = 6, .decimals = 2, .rank = 1,
	 .heading = "WORK", .help = "Elapsed seconds with no thread in an MPI call; an estimate if several call MPI"},
	{COLUMN_SHARE, .value = work_percent, .width = 12, .rank = 2, .heading = "BALANCE",
	 .help = "WORK as a share of the elapsed time; the other ranks wait for the longest bar"},
	{COLUMN_FIGURE, .value = comm_percent, .unit = UNIT_PERCENT, .width = 5, .decimals = 1, .rank = 1,
	 .heading = "COMM%", .help = "Share of the elapsed time spent inside MPI calls"},
	{COLUMN_FIGURE, .value = idle_percent, .unit = UNIT_PERCENT, .width = 6, .decimals = 1, .notice = 20, .rank = 1,
	 .heading = "IDLE%", .help = "Share of the elapsed time spent waiting for a peer or for synchronisation"},
	{.metric = METRIC_MPI_TIME, .rank = 6},
	{.metric = METRIC_MPI_IDLE_TIME, .rank = 6},
	{.metric = METRIC_MPI_COUNT, .rank = 2},
	{.metric = METRIC_MPI_BYTES, .rank = 2},
	{.metric = METRIC_SPIN_PERCENT, .rank = 4},
	{.kind = COLUMN_COMMON},
	{COLUMN_ASIDE, .width = 8, .growth = 1, .rank = 9, .heading = "HOST", .help = "The machine that the rank ran on"},
};

static const struct column caller_columns[] = {
	{.metric = METRIC_MPI_TIME, .width = 7, .decimals = 3, .rank = 1},
	{.metric = METRIC_MPI_IDLE_TIME, .width = 7, .decimals = 3, .rank = 1},
	{.metric = METRIC_MPI_COUNT, .width = 7, .rank = 2},
	{.metric = METRIC_MPI_BYTES, .width = 7, .rank = 2},
	{COLUMN_FIGURE, .value = average_length, .unit = UNIT_COUNT, .width = 7, .rank = 4, .heading = "AVER.LEN",
	 .help = "Bytes per message"},
	{COLUMN_NAME, .growth = 3, .rank = 1, .heading = "FUNCTION", .help = "The function that called MPI"},
	{COLUMN_ASIDE, .width = 10, .growth = 1, .rank = 5, .heading = "MODULE",
	 .help = "The program or library that holds the function"},
};
/* clang-format on */

static struct rank_row *row_of(struct map *rows, const struct rank *rank)
{
	return map_obtain(rows, &rank->id, sizeof(rank->id), sizeof(struct rank_row));
}

static void add_ranks(struct table *table, const struct scene *scene, const void *state)
{
	struct map *rows = &((struct ranks_state *)state)->rows;

	map_clear(rows);
	MAP_FOR_EACH (const struct thread, thread, &scene->shown->threads) {
		if (!thread->rank)
			continue;
		struct rank_row *row = row_of(rows, thread->rank);
		row->most_mpi = fmax(row->most_mpi, tally_sum(&thread->tally, Q_MPI_TIME));
		row->most_idle = fmax(row->most_idle, tally_sum(&thread->tally, Q_MPI_IDLE_TIME));
	}
	MAP_FOR_EACH (const struct rank, rank, &scene->shown->ranks) {
		struct rank_row *row = row_of(rows, rank);

		row->rank = rank;
		row->name = rank_name(rank->id);
		table_add(table, (struct row){.tally = &rank->tally, .item = row, .name = row->name.text,
					      .aside = rank->host ?: scene->whole->run.host ?: ""});
	}
}

static void clear_sums(struct map *sums)
{
	MAP_FOR_EACH (struct cell, sum, sums)
		tally_deinit(&sum->tally);
	map_clear(sums);
}

static void sum_callers(struct map *sums, const struct thread *thread)
{
	MAP_FOR_EACH (const struct cell, cell, &thread->cells) {
		if (!tally_find(&cell->tally, Q_MPI_TIME))
			continue;
		struct cell *sum = map_obtain(sums, &cell->function, sizeof(cell->function), sizeof(*sum));
		sum->function = cell->function;
		tally_merge(&sum->tally, &cell->tally, MERGE_IN_SEQUENCE);
	}
}

static void add_callers(struct table *table, const struct scene *scene, const void *state)
{
	struct ranks_state *view = (struct ranks_state *)state;
	const struct rank *rank = profile_find_rank(scene->shown, view->owner);

	clear_sums(&view->sums);
	MAP_FOR_EACH (const struct thread, thread, &scene->shown->threads)
		if (rank && thread->rank == rank)
			sum_callers(&view->sums, thread);
	MAP_FOR_EACH (const struct cell, sum, &view->sums)
		table_add(table, (struct row){.tally = &sum->tally,
					      .item = sum->function,
					      .name = sum->function->name,
					      .aside = sum->function->module});
}

static char *rank_title(const struct row *row)
{
	return string_format("rank %s%s%s", row->name, *row->aside ? " on " : "", row->aside);
}

static const struct table_kind ranks = {{rank_columns, COUNT_OF(rank_columns), RANKED_AS_FUNCTIONS},
					RANK_NAME_WIDTH,
					.add_rows = add_ranks,
					.title = rank_title};
static const struct table_kind callers = {
	{caller_columns, COUNT_OF(caller_columns), RANKED_AS_FUNCTIONS}, FUNCTION_NAME_WIDTH, .add_rows = add_callers};

static void deinit(void *state)
{
	struct ranks_state *view = state;

	table_deinit(&view->ranks);
	table_deinit(&view->callers);
	map_clear(&view->rows);
	clear_sums(&view->sums);
}

static struct table *current_table(void *state, const struct scene *scene)
{
	struct ranks_state *view = state;
	struct table *table = view->inside ? &view->callers : &view->ranks;

	table_list(table, scene, view->inside ? &callers : &ranks, view);
	return table;
}

struct balance {
	int count;
	double sum, most, least;
	enum source source;
	struct rank_id busiest, idlest;
};

static struct balance balance_of(const struct profile *profile, const struct map *rows)
{
	struct balance balance = {.most = -INFINITY, .least = INFINITY};

	MAP_FOR_EACH (const struct rank_row, row, rows) {
		struct value work = work_of(profile, row);

		if (!value_known(work))
			continue;
		balance.count++;
		balance.source = source_weaker(balance.source, work.source);
		balance.sum += work.number;
		if (work.number > balance.most)
			balance.most = work.number, balance.busiest = row->rank->id;
		if (work.number < balance.least)
			balance.least = work.number, balance.idlest = row->rank->id;
	}
	return balance;
}

static struct figure time_figure(double seconds)
{
	return figure_in_sentence((struct value){seconds}, UNIT_SECONDS);
}

static void draw_imbalance(struct pen pen, const struct profile *profile, const struct map *rows)
{
	struct balance balance = balance_of(profile, rows);

	if (balance.count < 2 || balance.most <= 0) {
		pen_put(&pen, STYLE_FAINT, " Imbalance needs the MPI time of two ranks or more.");
		return;
	}
	double mean = balance.sum / balance.count, percent = 100 * (1 - mean / balance.most);
	pen_print(&pen, percent < NOTABLE_IMBALANCE ? STYLE_GOOD : STYLE_NOTICE, " Imbalance %s%.0f%%",
		  value_mark((struct value){.source = balance.source}), percent);
	pen_print(&pen, STYLE_PLAIN, "  work: most %s [%s], mean %s, least %s [%s]", time_figure(balance.most).text,
		  rank_name(balance.busiest).text, time_figure(mean).text, time_figure(balance.least).text,
		  rank_name(balance.idlest).text);
}

static void draw(void *state, const struct scene *scene, struct area area)
{
	struct ranks_state *view = state;
	struct pen headline = area_pen(area_take_top(&area, area.height > 2), 0);

	if (view->inside) {
		pen_put(&headline, STYLE_LABEL, " MPI calls of rank ");
		pen_put(&headline, STYLE_STRONG, rank_name(view->owner).text);
		table_draw(current_table(view, scene), scene, area, true);
		return;
	}
	table_draw_with_detail(current_table(view, scene), scene, area);
	draw_imbalance(headline, scene->shown, &view->rows);
}

static void obey(void *state, const struct scene *scene, enum command command, struct input input)
{
	struct ranks_state *view = state;
	struct table *table = current_table(view, scene);
	const struct row *row = table_selection(table);

	if (command == COMMAND_BACK) {
		view->inside = false;
	} else if (command == COMMAND_OPEN && !view->inside && row) {
		table_select(table, table->selected);
		table_deinit(&view->callers);
		view->owner = ((const struct rank_row *)row->item)->rank->id;
		view->inside = true;
	} else {
		table_obey(table, command, input);
	}
}

static bool offers(const void *state, enum command command)
{
	const struct ranks_state *view = state;

	return command == (view->inside ? COMMAND_BACK : COMMAND_OPEN);
}

static bool is_empty(const struct scene *scene)
{
	return !map_count(&scene->whole->ranks);
}

static void explain(void *state, const struct scene *scene, struct page *help)
{
	(void)state, (void)scene;
	page_define(help, "Imbalance", TERM_INDENT, STYLE_PLAIN,
		    "1 - mean WORK / most WORK: the share of the busiest rank's work that an even spread would save");
}

const struct view ranks_view = {
	.name = "Ranks",
	.number = '5',
	.state_size = sizeof(struct ranks_state),
	.deinit = deinit,
	.draw = draw,
	.obey = obey,
	.is_empty = is_empty,
	.table = current_table,
	.offers = offers,
	.explain = explain,
};
