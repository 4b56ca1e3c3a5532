/* How one figure differs between two runs, and whether their errors can explain that. */
#pragma once

#include "model/metrics/metric.h"

enum side { OLD, NEW, SIDE_COUNT };

/* A metric in both runs. Its ids differ only for an event, which each run keeps in a slot of its own. */
struct measure {
	const char *key;
	enum unit unit;
	int ids[SIDE_COUNT]; /* each an enum metric_id, or NOT_COUNTED */
};

#define NOT_COUNTED (-1)

/* The same row of both runs. */
struct pair {
	const struct profile *profiles[SIDE_COUNT];
	const struct tally *rows[SIDE_COUNT]; /* NULL in a run that lacks it */
};

enum judgement {
	CHANGE_UNKNOWN, /* a value is missing */
	CHANGE_NONE,
	CHANGE_NOISE,
	CHANGE_UNTESTED, /* beyond the errors, but nothing says how much runs vary */
	CHANGE_REAL,
};

struct change {
	struct value values[SIDE_COUNT];
	double difference, error; /* in the metric's unit; the error is half an interval */
	double percent;		  /* of the old value; infinite for a rise from zero */
	enum judgement judgement;
	bool has_error;	    /* beyond a clock's resolution */
	bool may_be_missed; /* only one run saw the row, and in so few samples that the other may have it too */
};

struct measure measure_of(enum metric_id id);
struct pair pair_of_totals(const struct profile *const profiles[SIDE_COUNT]);
/*
 * Among many figures some leave their 95% intervals by chance, so the rows of a table share one 5% risk of a false
 * change. `risk_share` is this figure's part of it: 1 for a figure that was chosen beforehand.
 */
struct change change_of(const struct measure *measure, const struct pair *pair, double risk_share);
/* The mean of the row's shares of the two runs' CPU time. */
double pair_share(const struct pair *pair);
