#include "collectors/replay/x86_64/slow_start.h"

#include <math.h>

#define SLOW_START_KEPT 0.985
#define SLOW_START_OF_ANY_CODE 10e-6

void slow_start_learn(struct slow_start *slow_start, struct stretch early, struct stretch late)
{
	/* Swapping the halves changes only the sign, so the mean is zero for code whose speed merely varies. */
	double lost = 2 * (early.seconds * late.instructions - late.seconds * early.instructions) /
		      fmax(early.instructions + late.instructions, 1);

	slow_start->sum = SLOW_START_KEPT * slow_start->sum + lost;
	slow_start->squares = SLOW_START_KEPT * slow_start->squares + lost * lost;
	slow_start->weight = SLOW_START_KEPT * slow_start->weight + 1;
}

/* The measured mean and half the expected cooling, each weighed by how sure it is. */
struct duration slow_start_estimate(const struct slow_start *slow_start, double cooling)
{
	double expected = cooling / 2, spread = hypot(cooling, SLOW_START_OF_ANY_CODE);

	if (slow_start->weight < 2.5)
		return (struct duration){expected, spread};
	double mean = slow_start->sum / slow_start->weight;
	double variance = fmax(0, slow_start->squares / slow_start->weight - mean * mean) / (slow_start->weight - 1);
	double trust = spread * spread / (spread * spread + variance);

	return (struct duration){expected + trust * (mean - expected), sqrt(trust * variance)};
}
