/* What a metric is, and its value in a row. The metrics themselves are in metric_table.h. */
#pragma once

#include "model/metrics/column.h"

/* The modes that show a metric, and where PROGINF prints it if it has a label. */
enum {
	IN_OP = 1 << MODE_OP,
	IN_MEM = 1 << MODE_MEM,
	IN_PIPELINE = 1 << MODE_PIPELINE,
	IN_ALL_MODES = IN_OP | IN_MEM | IN_PIPELINE,
	IF_DETAIL = 1 << MODE_COUNT,
	IF_THREADED = IF_DETAIL << 1,
	SECOND_BLOCK = IF_DETAIL << 2,
	IF_MPI = IF_DETAIL << 3,
	IF_OPENMP = IF_DETAIL << 4,
};

/* A row, with the profile that it belongs to. */
struct metric_input {
	const struct profile *profile;
	const struct tally *row;
	quantity_set *asked; /* if not NULL, collects the quantities that a formula reads */
};

struct metric {
	const char *key;   /* in JSON */
	const char *label; /* in the report; NULL if it has no line there */
	const char *help;
	enum unit unit;
	unsigned shown;
	enum quantity quantity; /* the metric is this quantity, unless there is a formula */
	struct value (*formula)(struct metric_input in);
	struct column column; /* as tables show it, unless they say otherwise; no heading if none does */
};

struct value input_value(struct metric_input in, enum quantity quantity);
struct quantity_reading input_reading(struct metric_input in, enum quantity quantity);

const struct metric *metric_info(enum metric_id id);
struct value metric_value(enum metric_id id, const struct profile *profile, const struct tally *row);
/* The quantities behind the metrics that a mode's report shows, which are those worth a hardware counter in it. */
quantity_set mode_needs(enum mode mode);
