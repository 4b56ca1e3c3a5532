/* The hottest source lines of functions, for advice and reports. */
#pragma once

#include "inspect/inspector.h"

/* "flux.c:88", to free. NULL if it is unknown, or not known yet. */
char *hot_line_in(struct inspection *inspection, const struct profile *profile);
/* Sets the lines of hot loops, and `hot_line` in the functions that the run's advice is about, within a few seconds. */
void hot_lines_find(struct profile *profile);
/* The same for a snapshot, which lacks them if it was taken during the run. */
void hot_lines_complete(struct profile *profile);

struct timed_line {
	char *place; /* as "flux.c:88" */
	char *text;  /* NULL unless it was asked for, and the file is as it was built */
	struct value seconds;
};

struct line_table {
	const struct function *function;
	ARRAY(struct timed_line) lines; /* the hottest first */
	char *problem;			/* why it has none; else NULL */
};

/* Zeroed is empty. */
struct line_tables {
	ARRAY(struct line_table) all;
	bool with_text;
};

/* For the profile's hottest functions, as far as five seconds allow. */
struct line_tables line_tables_of(const struct profile *profile, bool with_text);
void line_tables_deinit(struct line_tables *tables);
