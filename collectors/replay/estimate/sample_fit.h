/* A function with more samples than the stretches account for is slower than its company, or else they met it too
 * seldom. */
#pragma once

#include "collectors/replay/estimate/evidence.h"

/* Corrects each function's slowness. The shares and sums must be those of the stretches that began at random. */
void sample_fit_slowness(struct evidence *evidence, double sample_period);
