/* Dividing each stretch's time among its functions, and finding how much of it they lost to misses and branches. */
#include "collectors/replay/estimate/likely_stalls.h"
#include "collectors/replay/estimate/pace.h"
#include "collectors/replay/estimate/sample_fit.h"

#include <stdlib.h>

/* From what the start of a probe disturbs, and from code that no counter follows. */
#define PACE_ERROR 0.15
#define WIDEST_PACE_ERROR 0.5
/* A misprediction costs more where its branch waits for data. */
#define WORST_BRANCH_COST 2

static double fitted_cycles(const struct kept_part *part)
{
	return part->modelled_cycles * part->function->slowness;
}

static void share_out(struct kept_stretch *kept)
{
	double cycles = 0;

	for (struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++)
		cycles += fitted_cycles(part);
	for (struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++)
		part->share = fitted_cycles(part) / cycles;
	if (!kept->is_timed)
		kept->seconds = cycles / kept->stretch.clock_hz;
}

static void add_to_fit(struct known_function *function, double given, double modelled, double error)
{
	if (!(given > 0 && modelled > 0))
		return;
	double logarithm = log(given / modelled);

	function->given += given;
	function->given_squares += given * given;
	function->errors += given * error;
	function->logarithms += given * logarithm;
	function->logarithm_squares += given * logarithm * logarithm;
}

static void clear_fit(struct known_function *function)
{
	function->given = function->given_squares = function->errors = function->logarithms =
		function->logarithm_squares = 0;
}

/* A geometric mean, or one loop that hides misses which the models count would make all its function seem fast. */
static double fitted_slowness(const struct known_function *function)
{
	return function->given > 0 ? exp(function->logarithms / function->given) : 1;
}

static double misfit(const struct known_function *function)
{
	double mean = log(fitted_slowness(function));

	return function->given > 0 ? sqrt(fmax(0, function->logarithm_squares / function->given - mean * mean)) : 0;
}

/* Over the timed stretches, or else over those that began at a random moment. */
static void sum_shares(struct evidence *evidence, bool timed)
{
	clear_fit(&evidence->whole);
	MAP_FOR_EACH (struct known_function, function, &evidence->functions)
		clear_fit(function);
	for (size_t i = 0; i < evidence->count; i++) {
		struct kept_stretch *kept = evidence_stretch(evidence, i);
		double weight = kept->stretch.span * kept->fading, all_modelled = 0;

		share_out(kept);
		if (timed ? !kept->is_timed : kept->stretch.aimed)
			continue;
		for (struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++) {
			double modelled = weight * part->modelled_cycles / (kept->seconds * kept->stretch.clock_hz);

			add_to_fit(part->function, weight * part->share, modelled, kept->error);
			all_modelled += modelled;
		}
		add_to_fit(&evidence->whole, weight, all_modelled, kept->error);
	}
}

/* Where the mix of functions varies among windows, their own times correct the guess. */
static void fit_to_windows(struct evidence *evidence)
{
	const struct known_function *whole = &evidence->whole;
	double logarithms = 0;

	sum_shares(evidence, true);
	evidence->whole.timed_count = 1 / mean_square_weight(whole);
	/* Functions are timed by the same few stretches, so their guesses err together. */
	double common_error = Z_95 * misfit(whole) / sqrt(whole->timed_count);

	MAP_FOR_EACH (struct known_function, function, &evidence->functions) {
		function->is_timed = function->given > 0;
		function->timed_count = 1 / mean_square_weight(function);
		function->timing_error =
			function->is_timed ? hypot(function->errors / function->given, common_error) : 0;
		if (!function->is_timed)
			continue;
		function->slowness = fitted_slowness(function);
		function->misfit = misfit(function);
		logarithms += function->logarithms;
	}
	MAP_FOR_EACH (struct known_function, function, &evidence->functions)
		if (!function->is_timed)
			function->slowness = whole->given > 0 ? exp(logarithms / whole->given) : 1;
}

/*
 * Misses and branches share the time that the instructions leave unexplained, each up to its worst case. They overlap,
 * so the larger hides much of the smaller.
 */
static void bound_stalls(struct kept_part *part, double cycles)
{
	const float *measures = part->measures;
	double lost = fmax(0, cycles - measures[M_BUSY_CYCLES]), branches = measures[M_BRANCH_STALL];
	double misses = measures[M_LIKELY_STALL], worst_misses = measures[M_L1D_STALL] + measures[M_L1I_STALL];

	part->real_branches =
		branches > 0 ? fmin(WORST_BRANCH_COST, lost * branches / (branches * branches + misses * misses)) : 0;
	part->real_misses = worst_misses > 0 ? fmin(1, (lost - part->real_branches * branches) / worst_misses) : 0;
}

/* One timed function that beats its models says nothing of how fast the instructions of others can issue. */
static double least_cycles(const struct kept_part *part)
{
	double at_widest = part->measures[M_INSTRUCTIONS] / MOST_INSTRUCTIONS_PER_CYCLE;

	return part->function->is_timed ? at_widest : fmax(at_widest, part->measures[M_BUSY_CYCLES]);
}

/* The fit may give a function less time than a processor could run its instructions in. */
static void keep_to_what_is_possible(struct kept_stretch *kept)
{
	double cycles = kept->seconds * kept->stretch.clock_hz, least = 0, above_least = 0;

	for (struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++) {
		double own_least = least_cycles(part) / cycles;

		least += own_least;
		above_least += fmax(0, part->share - own_least);
	}
	if (least > 1)
		kept->seconds *= least;
	for (struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++) {
		double own_least = least_cycles(part) / cycles;

		part->share = least >= 1 || above_least <= 0
				      ? own_least / least
				      : own_least + fmax(0, part->share - own_least) * (1 - least) / above_least;
	}
}

static bool is_paced(const struct kept_stretch *kept)
{
	return kept->stretch.kind == STRETCH_PACED && kept->stretch.move_count;
}

static void enlist(struct kept_part *part, const struct kept_stretch *kept)
{
	part->stretch = kept;
	part->function->is_in_paced_code |= is_paced(kept);
	part->next = part->function->parts;
	part->function->parts = part;
}

static void finish(struct evidence *evidence, struct kept_stretch *kept)
{
	share_out(kept);
	kept->seconds *= sample_fit_counted_share(kept);
	keep_to_what_is_possible(kept);
	kept->whole =
		(struct kept_part){.function = &evidence->whole, .share = 1, .real_misses = 1, .real_branches = 1};
	for (struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++) {
		bound_stalls(part, part->share * kept->seconds * kept->stretch.clock_hz);
		for (enum measure m = 0; m < MEASURE_COUNT; m++)
			kept->whole.measures[m] += part_measure(part, m);
		enlist(part, kept);
	}
	enlist(&kept->whole, kept);
	evidence->paced_count += is_paced(kept);
	/* It then has evidence of its own, however little of it the other stretches met. */
	kept->main_function->is_undersampled &= !kept->stretch.aimed;
}

static void count_try(const struct kept_stretch *kept)
{
	kept->main_function->tries += !kept->stretch.aimed;
	kept->main_function->own_speeds += !kept->stretch.aimed && has_own_speed(&kept->stretch);
}

/* A lone speed among many tries, or a rare one by induction, is often that of a loop that started again unseen. */
static bool is_a_fluke(const struct kept_stretch *kept)
{
	unsigned tries = kept->main_function->tries, speeds = kept->main_function->own_speeds;
	bool is_rare = kept->stretch.kind == STRETCH_INDUCED && tries > 10 * speeds;

	return !kept->stretch.aimed && (is_rare || (speeds == 1 && tries >= TRACES_WANTED));
}

static void set_time(struct evidence *evidence, struct kept_stretch *kept)
{
	const struct stretch *stretch = &kept->stretch;

	kept->is_timed = false;
	kept->error = kept->scatter = 0;
	if (!has_own_speed(stretch) || is_a_fluke(kept)) {
		struct pace pace = pace_of(evidence, kept);

		/* A wait's polls come in bursts, far shorter than the time between two readings. */
		if (!kept->main_function->moves_counters || is_a_wait(kept->main_function) ||
		    pace.error > WIDEST_PACE_ERROR || pace.cycles_per_second > FASTEST_PACE * stretch->clock_hz)
			return;
		kept->is_timed = true;
		kept->seconds = kept->modelled_cycles / pace.cycles_per_second;
		kept->error = PACE_ERROR;
		kept->scatter = pace.scatter;
	} else {
		kept->is_timed = true;
		kept->seconds = stretch->seconds;
		kept->error = hypot(LEAST_ERROR, stretch->seconds_error / stretch->seconds);
	}
}

/* The samples tell only how functions differ, and a guessed time needs to know how slow they really are. */
static void start_from_common_slowness(struct evidence *evidence)
{
	const struct known_function *whole = &evidence->whole;

	sum_shares(evidence, true);
	MAP_FOR_EACH (struct known_function, function, &evidence->functions)
		function->slowness = fitted_slowness(whole);
}

void evidence_share_out_time(struct evidence *evidence, double sample_period)
{
	evidence->whole.parts = NULL;
	evidence->whole.is_timed = true;
	evidence->paced_count = 0;
	MAP_FOR_EACH (struct known_function, function, &evidence->functions) {
		function->parts = NULL;
		function->slowness = 1;
		function->tries = function->own_speeds = 0;
		function->moves_counters = function->is_in_paced_code = function->is_undersampled = false;
	}
	likely_stalls_fit(evidence);
	pace_measure_progress(evidence);
	for (size_t i = 0; i < evidence->count; i++)
		count_try(evidence_stretch(evidence, i));
	for (size_t i = 0; i < evidence->count; i++)
		set_time(evidence, evidence_stretch(evidence, i));
	start_from_common_slowness(evidence);
	sum_shares(evidence, false);
	sample_fit_slowness(evidence, sample_period);
	fit_to_windows(evidence);
	for (size_t i = 0; i < evidence->count; i++)
		finish(evidence, evidence_stretch(evidence, i));
}
