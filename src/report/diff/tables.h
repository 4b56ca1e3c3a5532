/* The tables of `pftop diff`. */
#pragma once

#include "model/metrics/legend.h"
#include "report/diff/matching.h"
#include "report/text/short_names.h"

/* What the tables showed that the notes must explain. */
struct diff_page {
	FILE *stream;
	bool has_noise, has_untested, has_lone_rows, has_sums;
	struct legend legend;
	struct short_names names;
};

struct figure diff_figure(struct value value, enum unit unit); /* as the tables show it */
/* The main figures of one pair, those that only the mode shows, the events, and `chosen`. */
void print_measures(struct diff_page *page, const char *title, const struct pair *pair, const struct measure *chosen,
		    enum mode mode);
/* One figure of many pairs, those that changed most first. */
void print_pairs(struct diff_page *page, const char *title, const struct named_pairs *pairs,
		 const struct measure *measure);
/* Releases what the page holds. */
void print_table_notes(struct diff_page *page);
