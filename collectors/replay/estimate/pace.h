/* The speed of traced code, from how fast the program's counters really move and how far a trace moves them. */
#pragma once

#include "collectors/replay/estimate/evidence.h"

/* Code does not beat its models by so much: some word that is no counter has passed for one. */
#define FASTEST_PACE 1.5

struct pace {
	double cycles_per_second; /* of the models' */
	double scatter;		  /* of one trace's evidence for it, as a relative standard deviation */
	double error;		  /* of all of theirs, as a relative bound; infinite if there is none */
};

/* Judges the counters, and sets each paced stretch's progress from those that can be trusted. */
void pace_measure_progress(struct evidence *evidence);
/* One trace says little, so this is from all of its program's. Those of its thread and moment count most. */
struct pace pace_of(struct evidence *evidence, const struct kept_stretch *trace);
