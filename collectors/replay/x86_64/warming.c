#include "collectors/replay/x86_64/warming.h"

#include <math.h>

#define EVIDENCE_KEPT 0.97
/* Until windows show otherwise, the gain is guessed from the code and pages that they meet. That counts as a few. */
#define GAIN_OF_SMALL_CODE 0.2
#define GAIN_OF_LARGE_CODE 0.6
#define GUESS_WEIGHT 4
#define USUAL_SCATTER 0.25
/* A half that does other work than its twin says nothing of caches. */
#define MOST_SURPRISE 0.7

/*
 * In compilers, interpreters and compressors, the gain from one half to the next was still to come about once more
 * after a window of this length, and more often after a shorter one. They differed by up to half of that.
 */
#define REFERENCE_LENGTH 400e-6
#define GAINS_PER_HALVING 0.6
#define EXTRAPOLATION_DOUBT 0.5
#define LEAST_DOUBT 0.1
/* A shorter window can be ten times too slow from end to end. */
#define LEAST_LENGTH 150e-6
#define DOUBT_WHEN_SHORTER 2

static double mean_gain(const struct warming *warming, double cooling, double seconds)
{
	double guess = GAIN_OF_SMALL_CODE + (GAIN_OF_LARGE_CODE - GAIN_OF_SMALL_CODE) * fmin(1, cooling / seconds);

	return (warming->sum + GUESS_WEIGHT * guess) / (warming->weight + GUESS_WEIGHT);
}

void warming_learn(struct warming *warming, struct stretch early, struct stretch late, double cooling)
{
	double gain = log(late.instructions / late.seconds) - log(early.instructions / early.seconds);
	double expected = mean_gain(warming, cooling, early.seconds + late.seconds);

	gain = fmax(expected - MOST_SURPRISE, fmin(expected + MOST_SURPRISE, gain));
	warming->sum = EVIDENCE_KEPT * warming->sum + gain;
	warming->squares = EVIDENCE_KEPT * warming->squares + gain * gain;
	warming->weight = EVIDENCE_KEPT * warming->weight + 1;
}

static double standard_error(const struct warming *warming)
{
	double own = warming->weight > 0 ? warming->squares - warming->sum * warming->sum / warming->weight : 0;

	return sqrt(own + GUESS_WEIGHT * USUAL_SCATTER * USUAL_SCATTER) / (warming->weight + GUESS_WEIGHT);
}

struct duration warming_time(const struct warming *warming, struct duration timed, double cooling)
{
	double gain = fmax(0, mean_gain(warming, cooling, timed.seconds));
	double gains_to_come = fmax(0, 1 + GAINS_PER_HALVING * log2(REFERENCE_LENGTH / timed.seconds));
	double warm = timed.seconds * (1 + exp(-gain)) / 2 * exp(-gains_to_come * gain);
	double doubt = expm1(
		hypot(EXTRAPOLATION_DOUBT * gains_to_come * gain, 2 * (gains_to_come + 0.5) * standard_error(warming)));

	doubt = hypot(doubt, timed.seconds < LEAST_LENGTH ? DOUBT_WHEN_SHORTER : LEAST_DOUBT);
	return (struct duration){warm, warm * hypot(doubt, timed.doubt / timed.seconds)};
}
