/* Gives OpenMP's rows their source lines, which the inspector's thread finds one row at a time. */
#pragma once

#include "inspect/inspector.h"
#include "model/parallel.h"

struct parallel_source {
	char *line, *lock; /* as in a row */
};

/* Zeroed is ready. */
struct parallel_lines {
	struct map lines;		 /* struct parallel_source, by kind, file and offset */
	struct inspection *inspection;	 /* under way, or NULL */
	struct parallel_source *awaited; /* what it is for */
	enum parallel_kind kind;
	uint64_t offset;
};

void parallel_lines_deinit(struct parallel_lines *lines); /* before its inspector goes */
/* Takes up a finished listing, and asks for the next that the profile needs. Returns whether one is under way. */
bool parallel_lines_seek(struct parallel_lines *lines, struct inspector *inspector, const struct profile *profile);
/* Sets those that are known by now. */
void parallel_lines_give(const struct parallel_lines *lines, struct profile *profile);
