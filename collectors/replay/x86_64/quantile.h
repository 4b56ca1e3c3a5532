/* Order statistics, which the odd very slow measurement does not move. */
#pragma once

#include <stddef.h>

/* Sorts the values. `fraction` is 0.5 for the median. 0 if there are none. */
double quantile(double *values, size_t count, double fraction);
