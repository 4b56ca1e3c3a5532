#include "collectors/replay/x86_64/warming.h"

#include <math.h>

#define EVIDENCE_KEPT 0.97
#define GUESS_DOUBT 0.4 /* relative */
#define LEAST_GUESS_DOUBT 0.05
/* The scatter of windows' gains is taken to be this, until they show their own. That counts as one of them. */
#define USUAL_SCATTER 0.2
/* A half that does other work than its twin says nothing of caches. */
#define MOST_SURPRISE 0.7

/*
 * In compilers, interpreters and compressors, the gain from one half to the next was still to come about once more
 * after a window of full length, and more often after a shorter one. They differed by up to half of that.
 */
#define GAINS_PER_HALVING 0.6
#define EXTRAPOLATION_DOUBT 0.5
#define LEAST_DOUBT 0.1
/* A shorter window can be ten times too slow from end to end. */
#define LEAST_LENGTH 150e-6
#define DOUBT_WHEN_SHORTER 2

struct gain {
	double mean, standard_error;
};

/* The windows' mean and the usual gain, each weighed by how sure it is. */
static struct gain estimate_gain(const struct warming *warming, double usual)
{
	double own = warming->weight > 0 ? warming->squares - warming->sum * warming->sum / warming->weight : 0;
	double variance = (own + USUAL_SCATTER * USUAL_SCATTER) / fmax(1, warming->weight);
	double guess_weight = variance / pow(fmax(LEAST_GUESS_DOUBT, GUESS_DOUBT * usual), 2),
	       weight = warming->weight + guess_weight;

	return (struct gain){(warming->sum + guess_weight * usual) / weight, sqrt(variance / weight)};
}

void warming_learn(struct warming *warming, struct recovery usual, struct stretch early, struct stretch late)
{
	double gain = log(late.instructions / late.seconds) - log(early.instructions / early.seconds);
	double expected = estimate_gain(warming, usual.gain).mean;

	gain = fmax(expected - MOST_SURPRISE, fmin(expected + MOST_SURPRISE, gain));
	warming->sum = EVIDENCE_KEPT * warming->sum + gain;
	warming->squares = EVIDENCE_KEPT * warming->squares + gain * gain;
	warming->weight = EVIDENCE_KEPT * warming->weight + 1;
}

struct duration warming_time(const struct warming *warming, struct recovery usual, struct duration timed)
{
	struct gain estimate = estimate_gain(warming, usual.gain);
	double gain = fmax(0, estimate.mean);
	double gains_to_come = fmax(0, 1 + GAINS_PER_HALVING * log2(usual.full_length / timed.seconds));
	double warm = timed.seconds * (1 + exp(-gain)) / 2 * exp(-gains_to_come * gain);
	double doubt = expm1(
		hypot(EXTRAPOLATION_DOUBT * gains_to_come * gain, 2 * (gains_to_come + 0.5) * estimate.standard_error));

	doubt = hypot(doubt, timed.seconds < LEAST_LENGTH ? DOUBT_WHEN_SHORTER : LEAST_DOUBT);
	return (struct duration){warm, warm * hypot(doubt, timed.doubt / timed.seconds)};
}
