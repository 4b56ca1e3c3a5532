/*
 * The latest seconds of a run, whose figures are still open. An interval has only the evidence up to its end, so the
 * epoch's time is entered again as a whole from time to time, and the run's profile takes the difference.
 */
#pragma once

#include "collectors/replay/estimate/booking.h"

struct epoch {
	double began, revised_at;
	struct map threads;	 /* each with its time in each function */
	size_t cell_count;	 /* of those times */
	struct profile *entered; /* for that time, so far */
};

void epoch_init(struct epoch *epoch, double now);
void epoch_deinit(struct epoch *epoch);
void epoch_add(struct epoch *epoch, const struct sampled *sample, bool may_be_stalled);
/* For time that moves from one epoch to another. */
void epoch_adjust(struct epoch *epoch, struct thread_id thread, const struct symbol *symbol, double seconds,
		  double stalled);
/* Whether it is as long, or as large, as one may grow. */
/* Of the function's time, the share that was sampled just after accesses that miss; 1 if it has none yet. */
double epoch_stalled_share(const struct epoch *epoch, const struct symbol *symbol);
bool epoch_is_full(const struct epoch *epoch, const struct evidence *evidence, double now);
/* Whether it has doubled since its last revision. */
bool epoch_has_grown(const struct epoch *epoch, double now);
/* Returns what is to be added to all that was entered for it. The booking's own profile is not used. */
struct profile *epoch_revise(struct epoch *epoch, const struct evidence *evidence, struct booking booking, double now);
