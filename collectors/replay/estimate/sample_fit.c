#include "collectors/replay/estimate/sample_fit.h"

/* Of the logarithm of slowness, among functions that run together. */
#define SLOWNESS_VARIANCE 0.2

static void compare_with_samples(struct known_function *function, const struct known_function *whole,
				 double sample_period)
{
	double expected = whole->sampled / sample_period * function->given / whole->given;
	/* The sample that a rate is then applied to must not count toward it, or sums would come out low. */
	double samples = fmax(0, function->sampled / sample_period - 1);
	double prior = 1 / SLOWNESS_VARIANCE, ratio = (samples + prior) / (expected + prior);

	function->is_undersampled = ratio > MOST_SLOWNESS;
	function->fit.excess = function->is_undersampled ? 0 : log(ratio);
	function->fit.left_out = (function->sampled / sample_period - samples) / (samples + prior);
	function->fit.samples = fmax(samples, expected);
}

static void add_company(const struct kept_stretch *kept)
{
	const struct kept_part *end = kept->parts + kept->part_count;
	double excess = 0, unevenness = 0;

	for (const struct kept_part *part = kept->parts; part < end; part++) {
		excess += part->share * part->function->fit.excess;
		unevenness += part->share * mean_square_weight(part->function);
	}
	for (const struct kept_part *part = kept->parts; part < end; part++) {
		struct sample_fit *fit = &part->function->fit;
		double given = kept->stretch.span * kept->fading * part->share;

		fit->common_excess += given * excess;
		fit->company += given * (1 - part->share);
		fit->company_unevenness += given * (unevenness - part->share * mean_square_weight(part->function));
	}
}

/* The variance of how much the stretches met of a function, for each second that they met of some other code. */
static double chance_beside(const struct known_function *function, double others_unevenness)
{
	double own = mean_square_weight(function);

	return fmax(0, own - others_unevenness) + own * others_unevenness;
}

static double trust(double chance)
{
	return SLOWNESS_VARIANCE / (SLOWNESS_VARIANCE + chance);
}

/* Probes that miss a phase miss all of its functions alike, so how those differ is the surer part of the excess. */
static void correct(struct known_function *function, const struct known_function *whole)
{
	struct sample_fit *fit = &function->fit;
	double in_run = chance_beside(function, mean_square_weight(whole)),
	       common = fit->common_excess / function->given;
	double in_company = fit->company > 0
				    ? fmin(in_run, chance_beside(function, fit->company_unevenness / fit->company))
				    : in_run;

	function->slowness *= exp(trust(in_run) * common + trust(in_company) * (fit->excess - common));
	fit->left_out *= trust(in_company) * fit->company / function->given;
	function->slowness_error = sqrt(1 / (1 / SLOWNESS_VARIANCE + 1 / (in_run + 1 / (fit->samples + 1))));
}

void sample_fit_slowness(struct evidence *evidence, double sample_period)
{
	MAP_FOR_EACH (struct known_function, function, &evidence->functions) {
		function->fit = (struct sample_fit){0};
		function->slowness_error = sqrt(SLOWNESS_VARIANCE);
		if (function->given > 0)
			compare_with_samples(function, &evidence->whole, sample_period);
	}
	for (size_t i = 0; i < evidence->count; i++)
		if (!evidence_stretch(evidence, i)->stretch.aimed)
			add_company(evidence_stretch(evidence, i));
	MAP_FOR_EACH (struct known_function, function, &evidence->functions)
		if (function->given > 0 && !function->is_undersampled)
			correct(function, &evidence->whole);
}

double sample_fit_counted_share(const struct kept_stretch *kept)
{
	double whole = 1;

	for (const struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++)
		whole += part->function->is_undersampled ? 0 : part->share * part->function->fit.left_out;
	return 1 / whole;
}
