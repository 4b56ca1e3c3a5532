/* OpenMP's rows: parallel regions, the serial code between them, and the places where threads wait for a lock. */
#pragma once

#include "model/profile.h"

/* Functions that stand for waiting in the runtime. */
#define FUNCTION_OPENMP_BARRIER "[OpenMP barrier]"
#define FUNCTION_OPENMP_CRITICAL "[OpenMP critical section]"
#define FUNCTION_OPENMP_LOCK "[OpenMP lock]"
#define FUNCTION_OPENMP_ORDERED "[OpenMP ordered]"
#define FUNCTION_OPENMP_IDLE "[OpenMP idle]"
/* Stands for the callers of a worker's region, where they cannot be told. */
#define FUNCTION_UNKNOWN_OPENER "[unknown opener]"

enum parallel_kind {
	PARALLEL_REGION,
	PARALLEL_SERIAL_LOOP,
	PARALLEL_SERIAL_CODE, /* the rest of a function's */
	PARALLEL_CRITICAL,
	PARALLEL_LOCK,
	PARALLEL_ORDERED,
	PARALLEL_KIND_COUNT
};

/* Its times are summed over processes; the metrics turn them into elapsed seconds. */
struct parallel_row {
	enum parallel_kind kind;
	char *function, *module; /* a region's function is its body */
	const struct module *file;
	uint64_t offset; /* of the function's entry, of the loop, or in the call that waits */
	char *line;	 /* of the pragma, loop or call, as "flux.c:88"; NULL if it has none, or until it is sought */
	char *lock;	 /* as that line names it; NULL if it does not */
	struct tally tally;
};

const char *parallel_kind_key(enum parallel_kind kind); /* in snapshots and tables */
bool is_openmp_wait(const char *function);
bool is_outlined_name(const char *function); /* the body of an OpenMP construct, by GCC or clang */

/* Finds the row of the same kind, function, file and offset, or adds one with no line and no figures. */
struct parallel_row *profile_parallel_row(struct profile *profile, const struct parallel_row *like);
void parallel_rows_clear(struct profile *profile);
void parallel_rows_merge(struct profile *into, const struct profile *from);

/* Those worth showing, the longest first. Ends with NULL; to free. */
const struct parallel_row **parallel_rows_in_order(const struct profile *profile);
/* The function as its source has it, without the mark of an outlined body; to free. */
char *parallel_function_name(const char *function);
/* As "solve: serial loop", from its function's short or full name; to free. */
char *parallel_row_title(const struct parallel_row *row, const char *function);
enum quantity parallel_row_measure(const struct parallel_row *row); /* the time that is its own */
/* Its line, or else its place in its file; to free. */
char *parallel_row_place(const struct parallel_row *row);

/* A row's quantity in elapsed seconds: processes that ran side by side give their mean. */
struct value parallel_elapsed(const struct profile *profile, const struct tally *row, struct value summed);
double parallel_team_size(const struct tally *row); /* the mean; 0 if unknown */
