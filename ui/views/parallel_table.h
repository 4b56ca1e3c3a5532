/* OpenMP's rows, for the Regions view. */
#pragma once

#include "ui/widgets/table.h"

/* Zeroed is empty. */
struct parallel_table {
	struct table table;
	ARRAY(char *) texts; /* that its rows point to */
};

void parallel_table_deinit(struct parallel_table *parallel);
struct table *parallel_table_list(struct parallel_table *parallel, const struct scene *scene);
