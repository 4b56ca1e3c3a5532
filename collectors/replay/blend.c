#include "collectors/replay/blend.h"

#include <math.h>
#include <stdlib.h>

#define MATCHING_ROUNDS 6
/* Time far beyond what the windows give a function belongs to a phase that they have not seen. */
#define STRETCH_LIMIT 2
#define STRETCH_SAMPLES 3
/* The scatter of windows is taken to be this, relative to their mean, until there are enough to show it. */
#define ASSUMED_SCATTER 0.25

void blend_deinit(struct blend *blend)
{
	free(blend->windows.items);
	free(blend->functions.items);
	free(blend->positions.items);
}

void blend_clear(struct blend *blend)
{
	ARRAY_FOR_EACH (function, blend->functions)
		blend->positions.items[function->function->index] = 0;
	blend->windows.count = blend->functions.count = 0;
	blend->all = (struct blended_row){0};
}

struct blended_function *blend_function(struct blend *blend, const struct known_function *function)
{
	while (blend->positions.count <= function->index)
		(void)ARRAY_PUSH(blend->positions);
	size_t *position = &blend->positions.items[function->index];
	if (!*position) {
		ARRAY_PUSH(blend->functions)->function = function;
		*position = blend->functions.count;
	}
	return &blend->functions.items[*position - 1];
}

void blend_add_window(struct blend *blend, struct blended_window window)
{
	*ARRAY_PUSH(blend->windows) = window;
	ARRAY_FOR_EACH (part, window.window->parts)
		blend_function(blend, part->function);
}

static struct blended_function *function_of(const struct blend *blend, const struct part *part)
{
	return &blend->functions.items[blend->positions.items[part->function->index] - 1];
}

static void spread_seconds(struct blend *blend)
{
	ARRAY_FOR_EACH (function, blend->functions)
		function->row.seconds = 0;
	ARRAY_FOR_EACH (window, blend->windows)
		ARRAY_FOR_EACH (part, window->window->parts)
			function_of(blend, part)->row.seconds += window->seconds * part->share;
}

/* Each function hands its time to the windows, in proportion to what they now give it. */
static void reweigh(struct blend *blend)
{
	ARRAY_FOR_EACH (window, blend->windows) {
		double factor = 0;

		ARRAY_FOR_EACH (part, window->window->parts) {
			const struct blended_function *function = function_of(blend, part);

			if (function->row.seconds > 0)
				factor += part->share * function->covered / function->row.seconds;
		}
		window->seconds *= factor;
	}
}

void blend_match_samples(struct blend *blend, double sample_period)
{
	for (int round = 0; round < MATCHING_ROUNDS; round++) {
		spread_seconds(blend);
		ARRAY_FOR_EACH (function, blend->functions) {
			double given = function->row.seconds;
			double limit = round ? STRETCH_LIMIT * given + STRETCH_SAMPLES * sample_period : INFINITY;

			function->covered = given > 0 ? fmin(function->sampled, limit) : 0;
		}
		reweigh(blend);
	}
}

static void row_add(struct blended_row *row, const struct blended_window *window, const struct part *part)
{
	row->seconds += window->seconds * part->share;
	row->doubt += window->seconds * part->share * window->doubt;
	for (size_t m = 0; m < MEASURE_COUNT; m++)
		row->sums[m] += window->seconds * part->rates[m];
}

/* How many windows of equal weight would say as much. */
static double effective_count(const struct blended_row *row)
{
	return row->squares > 0 ? fmax(1, row->seconds * row->seconds / row->squares) : 1;
}

static double mean_rate(const struct blended_row *row, size_t measure)
{
	return row->seconds > 0 ? row->sums[measure] / row->seconds : 0;
}

/*
 * A window's error is the same each time that it is used, so it counts by the square of all its seconds so far, not
 * by the sum of their squares.
 */
static void add_scatter(struct blended_row *row, const struct blended_window *window, const double *rates,
			const double *residuals)
{
	double gain = window->seconds * (window->seconds + 2 * window->earlier), count = effective_count(row);
	double lost_to_the_mean = count / fmax(count - 1, 0.5), assumed = ASSUMED_SCATTER * ASSUMED_SCATTER / count;

	for (size_t m = 0; m < MEASURE_COUNT; m++)
		row->variances[m] +=
			gain * (residuals[m] * residuals[m] * lost_to_the_mean + assumed * rates[m] * rates[m]);
}

static void add_window_scatter(struct blend *blend, const struct blended_window *window)
{
	double all_rates[MEASURE_COUNT] = {0}, all_residuals[MEASURE_COUNT] = {0};

	ARRAY_FOR_EACH (part, window->window->parts) {
		struct blended_row *row = &function_of(blend, part)->row;
		double rates[MEASURE_COUNT], residuals[MEASURE_COUNT];
		/* A function seen in one window agrees with itself, which says nothing of the whole. */
		double distrust = 1 / (effective_count(row) * effective_count(row));

		for (size_t m = 0; m < MEASURE_COUNT; m++) {
			rates[m] = part->rates[m];
			residuals[m] = rates[m] - part->share * mean_rate(row, m);
			all_rates[m] += rates[m];
			all_residuals[m] +=
				residuals[m] + distrust * part->share * (mean_rate(row, m) - mean_rate(&blend->all, m));
		}
		add_scatter(row, window, rates, residuals);
	}
	add_scatter(&blend->all, window, all_rates, all_residuals);
}

void blend_sum(struct blend *blend)
{
	ARRAY_FOR_EACH (function, blend->functions)
		function->row = (struct blended_row){0};
	ARRAY_FOR_EACH (window, blend->windows) {
		blend->all.squares += window->seconds * window->seconds;
		ARRAY_FOR_EACH (part, window->window->parts) {
			struct blended_row *row = &function_of(blend, part)->row;

			row_add(row, window, part);
			row_add(&blend->all, window, part);
			row->squares += window->seconds * part->share * window->seconds * part->share;
		}
	}
	ARRAY_FOR_EACH (window, blend->windows)
		add_window_scatter(blend, window);
	ARRAY_FOR_EACH (function, blend->functions)
		function->row.doubt = function->row.seconds > 0 ? function->row.doubt / function->row.seconds : 0;
	blend->all.doubt = blend->all.seconds > 0 ? blend->all.doubt / blend->all.seconds : 0;
}

static void scale_row(struct blended_row *row, double factor)
{
	row->seconds *= factor;
	for (size_t m = 0; m < MEASURE_COUNT; m++) {
		row->sums[m] *= factor;
		row->variances[m] *= factor * factor;
	}
}

/* By up to two standard errors of the samples: fewer, the less sure the windows are. */
static bool falls_short(const struct blended_function *function, double sample_period)
{
	double given = function->row.seconds, errors = 2 / (1 + function->function->share_doubt);

	return given > 0 && function->covered > given + errors * sqrt((given + sample_period) * sample_period);
}

void blend_make_up_shortfalls(struct blend *blend, double sample_period)
{
	double lacking = 0, others = 0;

	ARRAY_FOR_EACH (function, blend->functions)
		if (falls_short(function, sample_period))
			lacking += function->covered - function->row.seconds;
		else
			others += function->row.seconds;
	ARRAY_FOR_EACH (function, blend->functions)
		if (falls_short(function, sample_period))
			scale_row(&function->row, function->covered / function->row.seconds);
		else if (others > lacking)
			scale_row(&function->row, 1 - lacking / others);
}
