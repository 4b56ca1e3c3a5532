/* The rows of the table of waits and kernel time, for the screen and the reports alike. */
#pragma once

#include "model/metrics/column.h"
#include "model/time_groups.h"

/* A row's item. */
struct time_row {
	struct time_group group; /* `heaviest` is NULL for the time that has no stack */
	const struct stack_times *table;
	char *subject;
	const char *kind;
};

/* Zeroed is empty. It points into its profile. */
struct time_rows {
	ARRAY(struct time_row) all; /* the longest first, but idle waits last */
};

/* Of the profile's waits (also for a CPU), its kernel time, or both. */
struct time_rows time_rows_of(const struct profile *profile, bool waits, bool kernel);
void time_rows_deinit(struct time_rows *rows);
/* `name` is left as the function's full one. */
struct row time_row_as_row(const struct time_row *row, const struct tally *tally);

struct value time_row_busy_seconds(const struct profile *profile, const struct row *row);
struct value time_row_idle_seconds(const struct profile *profile, const struct row *row);
struct value time_row_threads(const struct profile *profile, const struct row *row);
const char *time_row_kind(const struct row *row);
const char *time_row_subject(const struct row *row);

#define TIME_ROW_BUSY_HELP "Seconds blocked, queued or in the kernel, summed over threads"
#define TIME_ROW_IDLE_HELP "Seconds of threads that seem to have nothing to do; a queue that is stuck looks the same"
#define TIME_ROW_THREADS_HELP "How many threads were there, on average"
#define TIME_ROW_KIND_HELP "What blocks it; run queue, if it waits for a CPU; system call or page fault, in the kernel"
#define TIME_ROW_SUBJECT_HELP "The lock's symbol or address, or the system call with its file"
