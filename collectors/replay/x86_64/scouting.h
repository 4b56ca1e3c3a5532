/* Interpreting ahead while the thread is stopped, which copies each page that its window is going to use. */
#pragma once

#include "collectors/replay/x86_64/snapshot.h"

struct scouting {
	double instruction_rate; /* that the thread is not likely to exceed */
	double longest_pause;
};

struct scouted {
	double instructions;
	double window_seconds; /* that the thread may run without leaving them */
};

struct scouted scout(struct interpreter *interpreter, struct snapshot *snapshot, const struct machine_state *start,
		     struct scouting scouting);
