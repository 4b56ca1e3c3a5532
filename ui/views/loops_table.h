/* The table of loops: all of them, or one function's. */
#pragma once

#include "model/advice/advised_loops.h"
#include "ui/widgets/table.h"

/* Zeroed is empty. */
struct loops_table {
	struct table table;
	struct advised_loops loops;
};

void loops_table_deinit(struct loops_table *table);
/* Brings it up to date. NULL for the names lists every function's. */
struct table *loops_table_list(struct loops_table *table, const struct scene *scene, const char *function,
			       const char *module);
const struct advised_loop *loops_table_selection(const struct loops_table *table); /* or NULL */
