/* The sections that follow PROGINF's two blocks. */
#pragma once

#include "model/metric.h"

struct page {
	FILE *stream;
	const struct profile *profile;
	bool has_estimates;
	struct map absences; /* what was printed as n/a, by reason */
};

void print_spread_table(struct page *page);
void print_function_table(struct page *page);
void print_thread_table(struct page *page);

/* In lower case and without its unit, so that a search for the label finds only the line with the value. */
void print_metric_name(FILE *stream, enum metric_id id);

/* Every printed value passes through one of these, so that the notes can explain it. */
void note_total_value(struct page *page, enum metric_id metric, struct value value);
void note_row_value(struct page *page, enum metric_id metric, struct value value);
/* Ends the page, and releases what it holds. */
void print_notes(struct page *page);
