/* The description of a column, for the tables of the screen, PROGINF, FTRACE, diff and the HTML page alike. */
#pragma once

#include "model/metrics/figure.h"
#include "model/profile.h"

enum metric_id {
#define METRIC(id, ...) id,
#include "model/metrics/metric_table.h"
#undef METRIC
	METRIC_COUNT,

	/* The first of EXTRA_EVENT_LIMIT more, whose names belong to a run: see events.h. */
	METRIC_EXTRA_EVENT = METRIC_COUNT
};

struct row {
	const struct tally *tally;
	const char *name;
	const char *aside;	     /* such as a function's module, or a thread's hottest function */
	const struct thread *thread; /* NULL unless it is one */
	const void *item;	     /* what it stands for, such as a function, for its table's own use */
	pid_t id;		     /* a tid or pid that the screen's filter matches, or 0 */
	uint64_t key;		     /* if not 0, it tells the row from others with the same name */
	bool is_blank;		     /* on the screen it has no figures, rather than missing ones */
};

enum column_kind {
	COLUMN_METRIC,
	COLUMN_FIGURE, /* one that is no metric: from `value`, unless its table supplies the values */
	COLUMN_NAME,
	COLUMN_ASIDE,
	COLUMN_TEXT, /* from `text` */

	/* Only on the screen. */
	COLUMN_ID,     /* a figure that is sorted upwards and never shortened */
	COLUMN_SPLIT,  /* a bar of the time split, sorted by `metric` */
	COLUMN_SHARE,  /* a bar of the percentage from `value` */
	COLUMN_COMMON, /* stands for the common columns, less those that its own table lists */
};

/* Whose priorities the common columns follow on the screen. */
enum ranking { RANKED_AS_THREADS, RANKED_AS_FUNCTIONS, RANKING_COUNT };

struct column {
	enum column_kind kind;
	enum metric_id metric;
	struct value (*value)(const struct profile *profile, const struct row *row);
	const char *(*text)(const struct row *row);
	enum unit unit;		/* of one that is no metric */
	enum notation notation; /* 0 for its table's */

	/* Where a metric's column leaves one of these zero, it has that of the metric's row. */
	const char *heading, *help;
	int width, decimals;
	double notice; /* a figure from which it stands out on the screen */

	int order; /* in a metric's row: if not 0, it is a common column, and they go from the least to the greatest */
	unsigned modes; /* in which the HTML page or the FTRACE list has it */

	/* The screen gives room from rank 1 to 12, and up to 3 before the name has its full width. */
	unsigned char rank;
	unsigned char ranks[RANKING_COUNT][MODE_COUNT]; /* if `rank` is 0; a 0 here leaves the column out */
	int wish;					/* a width that it gets before later ranks get any */
	int growth;					/* its share of the spare width */
	bool sorts_first;				/* if none does, the first metric does */
	bool among_processes;				/* only shown when there are several */
};

struct column_list {
	const struct column *items[METRIC_COUNT + EXTRA_EVENT_LIMIT];
	size_t count;
};

/* Those that the tables of the screen and the page share, in order, and then one for each slot of events. */
struct column_list common_columns(void);

bool column_is_text(const struct column *column);
bool column_is_bar(const struct column *column);
int column_event_slot(const struct column *column); /* NO_SLOT unless it counts a named event */
/* With what it leaves to its metric filled in. An event's heading and help are still NULL: they belong to a run. */
struct column column_in_full(const struct column *column);
char *column_help(const struct column *column, const struct run *run); /* to free */
struct format column_format(const struct column *column, enum notation of_its_table);
struct value column_value(const struct column *column, const struct profile *profile, const struct row *row);

/* Figures that several tables have. */
struct value row_share_of_cpu_time(const struct profile *profile, const struct row *row); /* as a percentage */
struct value row_milliseconds_per_call(const struct profile *profile, const struct row *row);
