#include "collectors/callers/pace.h"

#include <math.h>
#include <stdlib.h>

#define STRETCH_SECONDS 1.0
#define SHORTEST_STRETCH_SECONDS 0.01
#define LEAST_SHARE 1e-4

double pace_admit(struct pace *pace, double time)
{
	double seconds = time - pace->since;

	if (seconds >= STRETCH_SECONDS || pace->work > PACE_BUDGET * STRETCH_SECONDS) {
		double allowed = PACE_BUDGET * fmax(seconds, SHORTEST_STRETCH_SECONDS);

		pace->share = pace->work > 0 ? fmax(LEAST_SHARE, fmin(1, pace->share * allowed / pace->work)) : 1;
		pace->since = time;
		pace->work = 0;
	}
	return erand48(pace->random) < pace->share ? 1 / pace->share : 0;
}

void pace_spend(struct pace *pace, double work)
{
	pace->work += work;
}
