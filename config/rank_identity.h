/* Which rank a process is, by the variables that its launcher has set. */
#pragma once

#include "model/profile.h"

struct identity {
	const char *variable; /* that gave the rank; NULL if the process has none */
	struct rank_id id;
	int world_size; /* 0 if unknown */
};

struct identity identity_of_self(void);
/* By the environment that it started with. */
struct identity identity_of_process(pid_t pid);
bool identity_same(struct identity a, struct identity b);
/* Whether an MPI launcher gave it, as Slurm gives one to every job. */
bool identity_is_from_mpi(struct identity identity);
/* Whether a program of this name starts ranks. */
bool is_launcher(const char *name);
