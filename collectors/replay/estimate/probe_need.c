#include "collectors/replay/estimate/probe_need.h"

#include <stdlib.h>

#define TRACES_TO_FIND_A_PACE 100
#define ROWS_ON_FIRST_SCREEN 16

static int descending(const void *first, const void *second)
{
	double a = *(const double *)first, b = *(const double *)second;

	return (a < b) - (a > b);
}

/* More of the same would not time a function whose windows have failed again and again. */
static double reducible_error(struct rate_pool *pool, const struct known_function *function)
{
	if (!function->is_timed)
		return function->part_count < (function->is_in_paced_code ? TRACES_TO_FIND_A_PACE : TRACES_WANTED);
	return hypot(rate_reducible_error(pool, function),
		     function->aims < MOST_AIMS_AT_A_FUNCTION ? rate_guessing_error(pool, function) : 0);
}

/* Errors fall with the root of the evidence, so the need grows with their square. */
double probe_need(struct evidence *evidence, struct rate_pool *pool)
{
	ARRAY(double) times = {0};
	double widest = 0, total_variance = 0;

	MAP_FOR_EACH (struct known_function, function, &evidence->functions) {
		if (!(function->sampled > 0))
			continue;
		double share = function->sampled / evidence->whole.sampled;

		*ARRAY_PUSH(times) = function->sampled;
		function->reducible_error = reducible_error(pool, function);
		widest = fmax(widest, share >= HOT_SHARE && !is_a_wait(function) ? function->reducible_error : 0);
		total_variance += pow(share * function->reducible_error, 2);
	}
	if (!times.count)
		return 1;
	qsort(times.items, times.count, sizeof(*times.items), descending);
	evidence->least_on_first_screen =
		times.count < ROWS_ON_FIRST_SCREEN ? 0 : times.items[ROWS_ON_FIRST_SCREEN - 1];
	free(times.items);
	return fmin(1, fmax(pow(widest / NARROW_FUNCTION, 2), total_variance / pow(LEAST_ERROR, 2)));
}
