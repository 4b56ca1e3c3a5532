/* The places where one thread was seen, and how the kernel's figure for its time is shared among them. */
#pragma once

#include "base/memory.h"
#include "collectors/waits/kinds.h"
#include "model/stack_times.h"
#include "symbols/symbol.h"

#include <stdint.h>

/* What is kept of the evidence from one interval to the next. */
#define EVIDENCE_KEPT 0.8
#define FORGOTTEN_LOOKS 0.05
/* With fewer, a guess would be no better than none. */
#define LEAST_SIGHTINGS 2.5
/* With so many expected, it is no accident if no look finds the thread there. */
#define SURE_SIGHTINGS 5

struct sighted_place {
	enum time_kind kind;
	const char *call, *object;
	const struct symbol *const *frames; /* from the innermost */
	size_t depth;
	bool complete;
	struct owners_call site; /* its texts are the symbols' */
};

struct sighting {
	struct sighted_place place;
	double certain;		/* seconds in which the thread is known to have stayed there */
	double weight, samples; /* its claim to the rest */
	double earlier_weight;	/* in the last interval that had any */
	bool kept;		/* it outlives the interval in any case */

	/* For the collectors. */
	uint64_t sought; /* the signature of those whose stack was dropped, if they had but one */
	bool for_work, has_output;
	enum holder holder; /* at the last look */
	bool has_no_work;   /* as its call or stack shows: an OpenMP worker that has done its share, say */
	bool by_pointer;    /* a call on the way went through a pointer */
	double faults_per_second;
};

/* Zeroed is empty. */
struct sightings {
	ARRAY(struct sighting *) all;
	double owed; /* seconds that have yet to be placed; below 0 after a figure that was too high */
	double earlier_samples;
	unsigned reuses; /* of the earlier weights */
};

void sightings_deinit(struct sightings *sightings);
/* Finds the sighting, or adds one with a copy of the place. */
struct sighting *sightings_obtain(struct sightings *sightings, struct sighted_place place);

struct share_receiver {
	void (*receive)(void *context, const struct sighting *sighting, struct time_amount amount);
	void *context;
};

/*
 * Shares out an interval's seconds, and starts the next. With no sample in this interval, the earlier ones stand in if
 * that is `by_chance`; otherwise the time is left without a place.
 */
void sightings_share_out(struct sightings *sightings, double seconds, bool by_chance, struct share_receiver receiver);
/* Starts the next interval with nothing placed. The seconds wait for it, if they lack samples only `by_chance`. */
void sightings_put_off(struct sightings *sightings, double seconds, bool by_chance);

/* Writes sightings into one table of an interval. Zeroed is ready, but for `times`. */
struct sighting_writer {
	struct stack_times *times;
	struct map functions; /* by symbol */
};

void sighting_writer_deinit(struct sighting_writer *writer);
/* Returns the row. */
struct stack_time *sighting_write(struct sighting_writer *writer, const struct sighted_place *place,
				  struct time_amount amount);
