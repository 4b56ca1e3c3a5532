/* The columns of a table, and which of them a width has room for. */
#pragma once

#include "model/events.h"
#include "model/metric.h"
#include "ui/canvas.h"

struct row {
	const struct tally *tally;
	const struct thread *thread; /* NULL for a function */
	const char *name;
	const char *aside; /* a function's module, or a thread's hottest function; never NULL */

	/* What it is sorted by, worked out once. */
	const char *sort_text;
	double sort_number, cpu_time;
};

enum column_kind {
	COLUMN_METRIC,
	COLUMN_NAME,
	COLUMN_ASIDE,
	COLUMN_PID,
	COLUMN_TID,
	COLUMN_LAST_CPU,
	COLUMN_SPLIT, /* a bar */
};

enum table_kind { TABLE_THREADS, TABLE_FUNCTIONS, TABLE_KIND_COUNT };

struct column {
	enum column_kind kind;
	enum metric_id metric;
	int width, decimals;
	int wish;      /* a width that it gets before columns of a later rank get any */
	int growth;    /* its share of the spare width */
	double notice; /* a figure from which it stands out; 0 for none */
	/* Columns are given room from rank 1 up; 0 keeps one out of that table and mode. */
	unsigned char ranks[TABLE_KIND_COUNT][MODE_COUNT];
	const char *heading, *help; /* a metric has its own */
};

struct placed_column {
	const struct column *column;
	int start, width;
	char heading[EVENT_HEADING_WIDTH + 1];
};

#define COLUMN_LIMIT 56

struct layout {
	struct placed_column columns[COLUMN_LIMIT];
	int count;
};

struct layout_needs {
	enum table_kind kind;
	enum mode mode;
	int width;
	int name_width, id_width; /* that the rows would like */
	bool several_processes;
	struct event_heading events[EXTRA_EVENT_LIMIT]; /* empty for a slot that is not in use */
};

void layout_columns(struct layout *layout, struct layout_needs needs);
const struct column *column_default_sort(void);
char *column_help(const struct column *column, const struct run *run); /* to free */
bool column_is_text(const struct column *column);
const char *column_text(const struct column *column, const struct row *row); /* NULL unless it is text */
struct value column_value(const struct column *column, const struct profile *profile, const struct row *row);
