/* Dividing each window's time among its functions, and finding how much of it they lost to misses. */
#include "collectors/replay/evidence.h"

#include <math.h>
#include <stdlib.h>

#define FADING_TIME 1.0
#define LEAST_FADING 1e-6
/* Of its weight, what a window keeps for a while once newer ones have taken its place. */
#define LINGERING 0.03

#define FITTING_ROUNDS 3
/* How far one function's slowness may be from the mean on the samples' word alone. */
#define SLOWNESS_RANGE 8
/* Of its logarithm, among functions. */
#define SLOWNESS_VARIANCE 0.5
#define UNFAIRNESS_OF_SYSTEM_CALLS 20

/* Slowness is real time over the time that the model of a function's code predicts. */
struct fit {
	double slowness;
	double predicted, given;	       /* summed over windows */
	double predicted_squares, given_alone; /* the second counts each share by itself again */
};

/* The fit below gains from more windows, and follows the samples, which fade in the same way. */
static double weight_in_fit(const struct kept_window *window, double began)
{
	const struct attempt *attempt = &window->attempt;

	return attempt->span * attempt->faithfulness *
	       fmax(exp(fmin(0, attempt->time - began) / FADING_TIME), LEAST_FADING);
}

/* A thread's speed can halve from one second to the next, so an interval rests on its own windows if it has any. */
double window_relevance(const struct kept_window *window, double began)
{
	double spans_ago = fmax(0, began - window->attempt.time) / window->attempt.span;

	return weight_in_fit(window, began) * fmax(exp(-spans_ago), LINGERING);
}

static double window_cycles(const struct kept_window *window)
{
	return window->attempt.seconds * window->attempt.clock_hz;
}

static double worst_stall(const struct part *part)
{
	return part->measures[M_L1D_STALL] + part->measures[M_L1I_STALL];
}

/* What share of the worst case the misses can have cost. Most overlap with something. */
static double stall_scale(const struct kept_window *window)
{
	double spare = window_cycles(window), stalls = 1;

	ARRAY_FOR_EACH (part, window->parts) {
		spare -= part->busy_cycles;
		stalls += worst_stall(part);
	}
	return fmax(0, fmin(0.5, spare / stalls));
}

static void share_out(struct kept_window *window, struct fit *fits, double relevance)
{
	double scale = stall_scale(window), sum = 0;

	ARRAY_FOR_EACH (part, window->parts) {
		struct fit *fit = &fits[part->function->index];
		double predicted = (part->busy_cycles + scale * worst_stall(part)) / window_cycles(window);

		fit->predicted += relevance * predicted;
		fit->predicted_squares += relevance * predicted * relevance * predicted;
		part->share = predicted * fit->slowness;
		sum += part->share;
	}
	ARRAY_FOR_EACH (part, window->parts) {
		part->share = sum > 0 ? part->share / sum : 0;
		fits[part->function->index].given += relevance * part->share;
		fits[part->function->index].given_alone += relevance * part->share * part->share;
	}
}

static void share_out_all(struct evidence *evidence, struct fit *fits, double began)
{
	for (size_t i = 0; i < map_count(&evidence->functions); i++)
		fits[i] = (struct fit){.slowness = fits[i].slowness};
	for (struct kept_window *window = evidence->windows; window < evidence->windows + EVIDENCE_WINDOWS; window++)
		if (window->serial)
			share_out(window, fits, weight_in_fit(window, began));
}

struct fairness {
	double least_variance; /* relative, of a sum over all the windows, were they alike */
	double cut_short;      /* the share that met a system call */
};

static struct fairness fairness_of(const struct evidence *evidence, double began)
{
	double sum = 0, squares = 0, cut_short = 0;

	for (const struct kept_window *window = evidence->windows; window < evidence->windows + EVIDENCE_WINDOWS;
	     window++) {
		double weight = window->serial ? weight_in_fit(window, began) : 0;

		sum += weight;
		squares += weight * weight;
		cut_short += window->attempt.met_a_system_call ? weight : 0;
	}
	return sum > 0 ? (struct fairness){squares / (sum * sum), cut_short / sum} : (struct fairness){0};
}

/* Relative: of how much the windows hold of a function. No window runs on into the code just after a system call. */
static double variance_of_meeting(const struct fit *fit, struct fairness fairness)
{
	double by_chance = fit->predicted > 0 ? fit->predicted_squares / (fit->predicted * fit->predicted) : 0;

	return fmax(0, by_chance - fairness.least_variance) * (1 + UNFAIRNESS_OF_SYSTEM_CALLS * fairness.cut_short);
}

/*
 * A function with few samples stays near the mean. So does one that only some of the windows met: they may have met it
 * too seldom or too often, which looks just like its being slow or fast.
 */
static void guess_from_samples(const struct evidence *evidence, struct fit *fits, double sample_period, double began)
{
	struct fairness fairness = fairness_of(evidence, began);
	double sampled = 0, predicted = 0;

	MAP_FOR_EACH (const struct known_function, function, &evidence->functions) {
		sampled += function->sampled_seconds;
		predicted += fits[function->index].predicted;
	}
	MAP_FOR_EACH (struct known_function, function, &evidence->functions) {
		struct fit *fit = &fits[function->index];
		double expected = predicted > 0 ? sampled * fit->predicted / predicted : 0;
		double slowness = (function->sampled_seconds + sample_period) / (expected + sample_period);
		double variance = variance_of_meeting(fit, fairness);
		double trust = SLOWNESS_VARIANCE / (SLOWNESS_VARIANCE + variance);

		fit->slowness = pow(fmax(1.0 / SLOWNESS_RANGE, fmin(SLOWNESS_RANGE, slowness)), trust);
		function->share_doubt = expm1(2 * sqrt(trust * variance));
	}
}

/* Misses cost no more than their worst case, and no more than the time that the instructions leave unexplained. */
static void set_rates(const struct kept_window *window, struct part *part)
{
	double lost = fmax(0, part->share * window_cycles(window) - part->busy_cycles);
	double real = worst_stall(part) > lost ? lost / worst_stall(part) : 1;

	for (size_t m = 0; m < MEASURE_COUNT; m++)
		part->rates[m] = part->measures[m] * (m >= M_L1I_STALL ? real : 1) / window->attempt.seconds;
}

static void note_samples(struct evidence *evidence, const struct sampled_time *times, size_t count, double began)
{
	double kept = exp(fmin(0, evidence->faded_at - began) / FADING_TIME);
	size_t index = 0;

	evidence->faded_at = began;
	MAP_FOR_EACH (struct known_function, function, &evidence->functions) {
		function->sampled_seconds *= kept;
		function->index = index++;
	}
	for (size_t i = 0; i < count; i++) {
		struct known_function *function = evidence_function(evidence, times[i].symbol);

		if (function)
			function->sampled_seconds += times[i].seconds;
	}
}

/*
 * Where every window has the same mix of functions, only the samples can divide the time, and the first guess
 * stands. Where the mix varies, the windows' own times correct it.
 */
void evidence_share_out_time(struct evidence *evidence, const struct sampled_time *times, size_t count,
			     double sample_period, double began)
{
	size_t functions = map_count(&evidence->functions);
	AUTO_FREE struct fit *fits = reallocate(NULL, functions, sizeof(*fits));

	note_samples(evidence, times, count, began);
	for (size_t i = 0; i < functions; i++)
		fits[i].slowness = 1;
	share_out_all(evidence, fits, began);
	guess_from_samples(evidence, fits, sample_period, began);
	for (int round = 0; round < FITTING_ROUNDS; round++) {
		share_out_all(evidence, fits, began);
		for (size_t i = 0; i < functions; i++)
			fits[i].slowness = fits[i].predicted > 0 ? fits[i].given / fits[i].predicted : 1;
	}
	/* A function that fills its windows needs no guess. */
	MAP_FOR_EACH (struct known_function, function, &evidence->functions) {
		const struct fit *fit = &fits[function->index];

		function->share_doubt *= fit->given > 0 ? fmax(0, 1 - fit->given_alone / fit->given) : 1;
	}
	for (struct kept_window *window = evidence->windows; window < evidence->windows + EVIDENCE_WINDOWS; window++)
		ARRAY_FOR_EACH (part, window->parts)
			set_rates(window, part);
}
