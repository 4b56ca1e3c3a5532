/* The sections of the page that are tables: the columns and rows of each. */
#include "report/html/table.h"

#include "inspect/text/python_source.h"
#include "model/advice/advised_loops.h"
#include "model/metrics/time_rows.h"
#include "model/parallel.h"
#include "model/ranking.h"
#include "model/ranks.h"
#include "report/text/names.h"

#include <stdlib.h>
#include <string.h>

/* After this many functions, callers with a notable share of the time come before lesser functions. */
#define HOTTEST_ROWS 150
#define NOTABLE_CALLER_SHARE 0.05

static struct row row_of(const struct function *function, const char *name)
{
	return (struct row){&function->tally, name, module_to_print(function), .item = function};
}

static const char *name_of_function(const struct row *row)
{
	return ((const struct function *)row->item)->name;
}

static bool is_notable_caller(const struct profile *profile, const struct function *function)
{
	struct value inclusive = metric_value(METRIC_INCLUSIVE_TIME, profile, &function->tally);

	return value_known(inclusive) &&
	       inclusive.number >= NOTABLE_CALLER_SHARE * tally_sum(&profile->total, Q_CPU_TIME);
}

void put_functions(struct document *document)
{
	static const struct column columns[] = {
		{.metric = METRIC_INCLUSIVE_TIME, .modes = IN_ALL_MODES},
		{.metric = METRIC_KERNEL_TIME, .modes = IN_OP},
		{.metric = METRIC_CALLS, .modes = IN_OP},
		{.metric = METRIC_MPI_TIME, .modes = IN_OP},
		{0},
	};
	AUTO_FREE const struct function **functions = functions_by_cpu_time(document->profile);
	struct table table = {.noun = "functions", .own_columns = columns, .full_name = name_of_function};

	for (int pass = 0; pass < 2; pass++)
		for (size_t i = 0; functions[i]; i++)
			if (!functions[i]->python &&
			    (i < HOTTEST_ROWS || is_notable_caller(document->profile, functions[i])) == (pass == 0))
				*ARRAY_PUSH(table.rows) = row_of(functions[i], name_of(document, functions[i]));
	put_table(document, &table);
}

static const char *name_of_loop(const struct row *row)
{
	return ((const struct advised_loop *)row->item)->loop->hottest->function;
}

void put_loops(struct document *document)
{
	static const struct column columns[] = {
		{COLUMN_FIGURE, .value = loop_share, .unit = UNIT_PERCENT, .heading = "SHARE%", .help = LOOP_SHARE_HELP,
		 .modes = IN_ALL_MODES},
		{COLUMN_FIGURE, .value = loop_time, .unit = UNIT_SECONDS, .heading = "TIME", .help = LOOP_TIME_HELP,
		 .modes = IN_ALL_MODES},
		{.metric = METRIC_CPU_TIME, .heading = "SELF", .modes = IN_OP},
		{.metric = METRIC_CPI, .modes = IN_ALL_MODES},
		{.metric = METRIC_VECTOR_OP_RATIO, .modes = IN_OP},
		{.metric = METRIC_MISS_PERCENT, .modes = IN_ALL_MODES},
		{.metric = METRIC_BRANCH_MISS_TIME, .modes = IN_PIPELINE},
		{.metric = METRIC_GB_PER_SECOND, .modes = IN_MEM},
		{.metric = METRIC_TRIP_COUNT, .value = loop_trip_count, .modes = IN_ALL_MODES},
		{.metric = METRIC_LINE_USE_PERCENT, .value = loop_line_use, .modes = IN_OP | IN_MEM},
		{COLUMN_TEXT, .text = loop_strides_text, .heading = "STRIDES", .help = LOOP_STRIDES_HELP,
		 .modes = IN_OP | IN_MEM},
		{COLUMN_TEXT, .text = loop_cause_text, .heading = "CAUSE", .help = LOOP_CAUSE_HELP,
		 .modes = IN_ALL_MODES},
		{COLUMN_FIGURE, .value = loop_gain, .unit = UNIT_SECONDS, .heading = "GAIN", .help = LOOP_GAIN_HELP,
		 .modes = IN_ALL_MODES},
		{0},
	};
	struct advised_loops loops = advised_loops_of(document->profile, document->profile);
	struct table table = {.noun = "loops", .columns_alone = columns, .full_name = name_of_loop};

	ARRAY_FOR_EACH (loop, loops.all)
		*ARRAY_PUSH(table.rows) =
			(struct row){&loop->loop->tally, loop->place,
				     short_name(&document->names, loop->loop->hottest->function), .item = loop};
	put_table(document, &table);
	advised_loops_deinit(&loops);
}

static const char *place_of_line(struct document *document, const struct python_row *line)
{
	const struct python_code *code = line->row->python;
	struct python_source source = {0};

	if (document->lines->with_text)
		python_source_read(&source, code);
	bool quotes = !source.may_differ && (size_t)code->line - 1 < source.lines.count;
	const char *text = quotes ? source.lines.items[code->line - 1] : "";
	char *place = string_format("%s%s%s", line->function->name, quotes ? ": " : "", text + strspn(text, " "));
	python_source_deinit(&source);
	return keep(document, place);
}

void put_python(struct document *document)
{
	static const struct column no_more = {0};

	put(document,
	    "<p class=\"about\">Each function and line has the figures of all that it calls, so rows overlap. "
	    "Those that only call other rows are left out; the flame graph has them.</p>\n");
	for (int lines = 0; lines < 2; lines++) {
		struct table table = {
			.noun = lines ? "lines" : "functions", .own_columns = &no_more, .rows_overlap = true};
		python_rows rows = python_rows_of(document->profile, lines);

		put(document, "<h3>%s</h3>\n", lines ? "Lines" : "Functions");
		ARRAY_FOR_EACH (found, rows) {
			bool is_placed = lines && table.rows.count < ROW_LIMIT;

			*ARRAY_PUSH(table.rows) =
				(struct row){&found->row->python->tally, found->row->name,
					     is_placed ? place_of_line(document, found) : found->row->module};
		}
		free(rows.items);
		put_table(document, &table);
	}
}

static const char *name_of_owner(const struct row *row)
{
	return ((const struct time_row *)row->item)->group.owner->name;
}

static struct value share_of_thread_time(const struct profile *profile, const struct row *row)
{
	double all = tally_runnable_time(&profile->total) + tally_sum(&profile->total, Q_BLOCKED_TIME);

	return value_percent(value_sum(time_row_busy_seconds(profile, row), time_row_idle_seconds(profile, row)),
			     (struct value){all}, "no time has passed");
}

void put_waits(struct document *document)
{
	static const struct column columns[] = {
		{COLUMN_FIGURE, .value = share_of_thread_time, .unit = UNIT_PERCENT, .heading = "SHARE%",
		 .help = "Share of the elapsed time of all threads", .modes = IN_ALL_MODES},
		{COLUMN_FIGURE, .value = time_row_busy_seconds, .unit = UNIT_SECONDS, .heading = "TIME",
		 .help = TIME_ROW_BUSY_HELP, .modes = IN_ALL_MODES},
		{COLUMN_FIGURE, .value = time_row_idle_seconds, .unit = UNIT_SECONDS, .heading = "IDLE?",
		 .help = TIME_ROW_IDLE_HELP, .modes = IN_ALL_MODES},
		{COLUMN_FIGURE, .value = time_row_threads, .unit = UNIT_RATIO, .heading = "THREADS",
		 .help = TIME_ROW_THREADS_HELP, .modes = IN_ALL_MODES},
		{COLUMN_TEXT, .text = time_row_kind, .heading = "KIND", .help = TIME_ROW_KIND_HELP,
		 .modes = IN_ALL_MODES},
		{COLUMN_TEXT, .text = time_row_subject, .heading = "WHAT", .help = TIME_ROW_SUBJECT_HELP,
		 .modes = IN_ALL_MODES},
		{0},
	};
	static const struct tally none;
	struct time_rows rows = time_rows_of(document->profile, true, true);
	struct table table = {.noun = "waits", .columns_alone = columns, .full_name = name_of_owner};

	ARRAY_FOR_EACH (item, rows.all)
		*ARRAY_PUSH(table.rows) = (struct row){&none, name_of(document, item->group.owner),
						       module_to_print(item->group.owner), .item = item};
	put_table(document, &table);
	time_rows_deinit(&rows);
}

void put_regions(struct document *document)
{
	static const struct column columns[] = {
		{.metric = METRIC_WALL_TIME, .modes = IN_ALL_MODES},
		{.metric = METRIC_CALLS, .modes = IN_OP},
		{0},
	};
	AUTO_FREE const struct function **regions = regions_by_cpu_time(document->profile);
	struct table table = {.noun = "regions", .own_columns = columns, .rows_overlap = true};

	for (const struct function **at = regions; *at; at++)
		*ARRAY_PUSH(table.rows) = row_of(*at, (*at)->name);
	put_table(document, &table);
}

void put_parallel_rows(struct document *document)
{
	static const struct column columns[] = {
		{.metric = METRIC_PARALLEL_TIME, .modes = IN_ALL_MODES},
		{.metric = METRIC_SERIAL_TIME, .modes = IN_ALL_MODES},
		{.metric = METRIC_IMBALANCE_TIME, .modes = IN_ALL_MODES},
		{.metric = METRIC_IMBALANCE_PERCENT, .modes = IN_ALL_MODES},
		{.metric = METRIC_OPENMP_LOCK_TIME, .modes = IN_ALL_MODES},
		{.metric = METRIC_TEAM_SIZE, .modes = IN_ALL_MODES},
		{0},
	};
	AUTO_FREE const struct parallel_row **rows = parallel_rows_in_order(document->profile);
	struct table table = {.noun = "regions", .columns_alone = columns, .rows_overlap = true};

	for (const struct parallel_row **at = rows; *at; at++)
		*ARRAY_PUSH(table.rows) = (struct row){
			&(*at)->tally,
			keep(document, parallel_row_title(*at, short_name(&document->names, (*at)->function))),
			keep(document, parallel_row_place(*at))};
	put_table(document, &table);
}

void put_threads(struct document *document)
{
	static const struct column columns[] = {
		{.metric = METRIC_WAIT_PERCENT, .modes = IN_OP},
		{.metric = METRIC_BLOCKED_PERCENT, .modes = IN_OP},
		{.metric = METRIC_SPIN_PERCENT, .modes = IN_OP},
		{0},
	};
	AUTO_FREE const struct thread **threads = threads_by_cpu_time(document->profile);
	struct table table = {.noun = "threads", .own_columns = columns};

	for (const struct thread **at = threads; *at; at++)
		*ARRAY_PUSH(table.rows) =
			(struct row){&(*at)->tally, (*at)->name,
				     (*at)->id.tid ? keep(document, string_format("%d", (*at)->id.tid)) : ""};
	put_table(document, &table);
}

void put_ranks(struct document *document)
{
	static const struct column columns[] = {
		{.metric = METRIC_MPI_TIME, .modes = IN_ALL_MODES},
		{.metric = METRIC_MPI_IDLE_TIME, .modes = IN_OP},
		{.metric = METRIC_MPI_COUNT, .modes = IN_OP},
		{.metric = METRIC_MPI_BYTES, .modes = IN_OP},
		{0},
	};
	AUTO_FREE const struct rank **ranks = ranks_in_order(document->profile);
	struct table table = {.noun = "ranks", .own_columns = columns};

	for (const struct rank **at = ranks; *at; at++)
		*ARRAY_PUSH(table.rows) = (struct row){
			&(*at)->tally, keep(document, string_copy(rank_name((*at)->id).text)), (*at)->host ?: ""};
	put_table(document, &table);
}
