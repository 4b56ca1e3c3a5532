/* Loops as every view and report lists them: with their place, strides and advice. */
#pragma once

#include "model/advice/advice.h"
#include "model/loops.h"
#include "model/metrics/column.h"

struct advised_loop {
	const struct source_loop *loop;
	const struct source_loop *in_run; /* the same over the whole run, which has the evidence */
	char *place;			  /* its line, or else its address */
	char *strides;			  /* as "8192, 8"; empty if unknown */
	struct advice advice;		  /* for the whole run */
	bool lacks_traces;		  /* so that having no advice does not make it healthy */
};

/* Zeroed is empty. */
struct advised_loops {
	ARRAY(struct advised_loop) all; /* the hottest first */
	struct source_loops shown, in_run;
};

/* Those of a stretch of a run, which may be all of it. They point into both profiles. */
struct advised_loops advised_loops_of(const struct profile *stretch, const struct profile *run);
void advised_loops_deinit(struct advised_loops *loops);
/* The name is the function's, and the item is the loop. */
struct row advised_loop_row(const struct advised_loop *loop);
const char *reason_for_no_loops(const struct profile *profile);

/* Columns that the tables of loops share. */
struct value loop_time(const struct profile *profile, const struct row *row); /* with its callees */
struct value loop_share(const struct profile *profile, const struct row *row);
struct value loop_trip_count(const struct profile *profile, const struct row *row);
struct value loop_line_use(const struct profile *profile, const struct row *row);
struct value loop_gain(const struct profile *profile, const struct row *row);
const char *loop_place_text(const struct row *row);
const char *loop_strides_text(const struct row *row);
const char *loop_cause_text(const struct row *row);

#define LOOP_TIME_HELP "CPU time in the loop and in what it calls, without the loops inside either"
#define LOOP_SHARE_HELP "Its share of all CPU time, with what it calls but without the loops inside either"
#define LOOP_GAIN_HELP "Seconds that the remedy would save"
#define LOOP_STRIDES_HELP "Bytes by which its accesses move in an iteration, the commonest first"
#define LOOP_CAUSE_HELP "Why it is slow; a healthy loop has none, nor one with under 2% of the time"
