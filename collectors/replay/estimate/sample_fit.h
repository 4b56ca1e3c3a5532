/* A function with more samples than the stretches account for is slower than its company, or else they met it too
 * seldom. */
#pragma once

#include "collectors/replay/estimate/evidence.h"

/* Corrects each function's slowness. The shares and sums must be those of the stretches that began at random. */
void sample_fit_slowness(struct evidence *evidence, double sample_period);
/* Of a stretch's time. Each function's share lacks one of its samples, and that time must not go to the others. */
double sample_fit_counted_share(const struct kept_stretch *kept);
