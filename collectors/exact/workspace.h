/* The temporary directory into which Callgrind writes, and what its files tell of each process. */
#pragma once

#include "base/error.h"
#include "collectors/exact/dump.h"

struct workspace {
	char *directory;
	int watch;	      /* readable when workspace_tend() has something to do */
	struct map processes; /* by pid */
	int running;	      /* processes under Valgrind */
	unsigned kept;	      /* dumps that were put out of harm's way */
	double bytes;
	const char *fault; /* why the run is no longer worth finishing */
};

/* Call workspace_deinit() whether or not it succeeds. */
bool workspace_init(struct workspace *workspace, struct error *error);
void workspace_deinit(struct workspace *workspace); /* removes the directory */
/* Must be called promptly: after an exec, Callgrind uses the names of the process's earlier dumps again. */
void workspace_tend(struct workspace *workspace);

/* Once the run is over, these return NULL, or as a new string why its counts cannot be trusted. */
char *workspace_check_logs(const struct workspace *workspace);
char *workspace_read_dumps(struct workspace *workspace, pid_t first, struct dumps *dumps);
