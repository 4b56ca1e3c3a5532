/* Right-aligned columns under two lines of headings. A column is as wide as NEC's unless a value needs more. */
#pragma once

#include <stdio.h>

#define GRID_COLUMN_LIMIT 20

struct heading {
	const char *upper, *lower; /* padded to the column's usual width */
};

/* Rows are given twice, so that none is kept: to be measured while `stream` is NULL, and then to be printed. */
struct grid {
	FILE *stream;
	struct heading headings[GRID_COLUMN_LIMIT];
	int widths[GRID_COLUMN_LIMIT];
	int count, next;
};

void grid_add_column(struct grid *grid, struct heading heading);
void grid_start_printing(struct grid *grid, FILE *stream);
void grid_cell(struct grid *grid, const char *text);
void grid_end_row(struct grid *grid, const char *name);
void grid_rule(const struct grid *grid);
