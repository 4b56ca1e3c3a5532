#include "collectors/replay/x86_64/quantile.h"

#include <math.h>
#include <stdlib.h>

static int ascending(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

double quantile(double *values, size_t count, double fraction)
{
	if (!count)
		return 0;
	double position = fraction * (count - 1);

	qsort(values, count, sizeof(*values), ascending);
	return (values[(size_t)floor(position)] + values[(size_t)ceil(position)]) / 2;
}
