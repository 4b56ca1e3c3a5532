/* A call tree as the rows of a table: which branches are unfolded, and which pass the filter. */
#pragma once

#include "model/call_tree.h"
#include "ui/widgets/table.h"

/* A row's item. */
struct outline_line {
	const struct call *call;
	uint64_t key; /* of its path, which outlasts the tree */
	bool unfolded;
	char *text;
	struct tally tally;
};

/* Zeroed is empty. */
struct outline {
	struct table table; /* first, so that add_rows can get from it to the outline */
	struct call_tree tree;
	double all_seconds; /* of the profile */
	ARRAY(struct outline_line) lines;
	struct map choices; /* whether a branch is unfolded, by key, where the user has said */
};

void outline_deinit(struct outline *outline);
/* Takes the tree, and adds its rows to the table: for a table_kind's add_rows. */
void outline_fill(struct outline *outline, const struct scene *scene, struct call_tree tree);
const struct outline_line *outline_selection(const struct outline *outline); /* NULL if there are no rows */

/* Folds and unfolds the selected row, or moves in the table. */
void outline_obey(struct outline *outline, enum command command, struct input input);
