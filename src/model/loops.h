/*
 * A profile has a row for each loop of the machine code, since those add up before any source line is known. What is
 * shown is the loop that the user wrote: the sum of the rows that share its line.
 */
#pragma once

#include "model/loop_evidence.h"
#include "model/profile.h"

#define LOOPS_TOPIC "loops" /* of the note which says why none can be found */
#define LOOP_ROW_LIMIT 4000 /* beyond this, a run drops the lighter half */
#define STRIDE_LIMIT 4
#define STRIDE_NONE INT64_MIN /* for accesses that keep to no stride */

struct stride {
	int64_t bytes; /* from one iteration of the source to the next */
	double weight; /* in any unit that adds up; 0 in an unused place */
};

/*
 * Its tally is of its own instructions, without inner loops. Q_CALLEE_TIME is the time in what those call, as far as
 * that is in no loop itself, so that no second belongs to two rows.
 */
struct loop {
	char *function, *module;
	const struct module *file;
	uint64_t offset;  /* of its first own instruction, as a site's */
	uint64_t address; /* the same, as a disassembler shows it */
	uint64_t outer;	  /* the offset of the loop around it, or 0 */
	int depth;	  /* 1 for an outermost one */
	bool innermost;

	char *line; /* of the loop statement, as "flux.c:88"; NULL if it has none, or until it is sought */
	struct build_flags flags; /* likewise */
	struct tally tally;
	struct loop_evidence evidence;
	struct stride strides[STRIDE_LIMIT]; /* the heaviest first */
};

/* Finds the row with the same function, file and offset, or adds one in the same place, with no line and no figures. */
struct loop *profile_loop(struct profile *profile, const struct loop *like);
const struct loop *profile_find_loop(const struct profile *profile, const struct loop *like);
void loop_add_stride(struct stride *strides, struct stride stride);
double loop_seconds(const struct tally *row); /* with its callees */

void loops_clear(struct profile *profile);
void loops_merge(struct profile *into, const struct profile *from);
void loops_prune(struct profile *profile);

/* A loop as the user wrote it. Without a line, it is one row. */
struct source_loop {
	const struct loop *hottest;	  /* of its parts; it has the names and the line */
	ARRAY(const struct loop *) parts; /* the hottest first */
	struct tally tally;		  /* their sum, but with the trip count of the hottest */
};

/* Zeroed is empty. */
struct source_loops {
	struct source_loop *items;
	size_t count, capacity;
};

/* Those that have time, the hottest first. They point into the profile. */
struct source_loops source_loops_of(const struct profile *profile);
void source_loops_deinit(struct source_loops *loops);
char *loop_place(const struct loop *loop); /* its line, or else its address; to free */
