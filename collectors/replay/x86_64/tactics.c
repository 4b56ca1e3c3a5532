#include "collectors/replay/x86_64/tactics.h"

#include "collectors/replay/x86_64/snapshot.h"

#include <math.h>

/* Long windows dilute the doubt about their start; short ones are cheap, so there are more of them. */
#define LONGEST_WINDOW 1.2e-3
#define SHORTEST_PLAIN 250e-6
#define FIRST_PLAIN 500e-6
#define SHORTEST_SCOUTED 120e-6
/* The budgets leave this much for interpreting beside each second of pause. */
#define COST_PER_PAUSE 4
#define LEAST_COST_AIMED_AT 0.9e-3
#define WINDOW_PER_COOLING 7

#define FASTEST_RATE 2e10

#define LEAST_PAGES 24
#define PAGES_KEPT_ON_SUCCESS 0.94

#define LEARNING_RATE 0.15
/* Plain windows are timed so much better that they are preferred even when most fail. */
#define GOOD_ENOUGH 0.25
#define TRY_THE_OTHER_EVERY 12
#define EARLY_ATTEMPTS 24

#define SLOW_START_KEPT 0.985
#define SLOW_START_OF_ANY_CODE 10e-6

void tactics_init(struct tactics *tactics)
{
	*tactics = (struct tactics){
		.success = {0.7, 1}, .length = {FIRST_PLAIN, SHORTEST_SCOUTED}, .page_budget = 4 * LEAST_PAGES};
}

enum tactic tactics_choose(const struct tactics *tactics)
{
	if (tactics->success[TACTIC_PLAIN] >= GOOD_ENOUGH)
		return TACTIC_PLAIN;
	bool scouting_pays = tactics->success[TACTIC_SCOUTED] > tactics->success[TACTIC_PLAIN];
	/* The pages that the first scouted windows find may be all that plain ones lacked. */
	bool try_the_other = tactics->attempts % (tactics->attempts < EARLY_ATTEMPTS ? 3 : TRY_THE_OTHER_EVERY) == 0;

	return scouting_pays != try_the_other ? TACTIC_SCOUTED : TACTIC_PLAIN;
}

static void learn_length(struct tactics *tactics, struct window_record record)
{
	double *length = &tactics->length[record.tactic], shortest = SHORTEST_SCOUTED, aim = LEAST_COST_AIMED_AT;
	double *cost = &tactics->cost[record.tactic];

	if (record.tactic == TACTIC_PLAIN) {
		if (record.verified)
			tactics->cooling +=
				(tactics->cooling > 0 ? LEARNING_RATE : 1) * (record.cooling - tactics->cooling);
		shortest = fmax(SHORTEST_PLAIN,
				WINDOW_PER_COOLING * tactics->cooling * fmin(1, 2 * tactics->success[TACTIC_PLAIN]));
		aim = fmax(aim, COST_PER_PAUSE * record.paused);
	}
	if (record.verified)
		*cost += (*cost > 0 ? 2 * LEARNING_RATE : 1) * (record.cost / *length - *cost);
	/* A shorter window has less chance of meeting whatever made this one fail, and many failures bias the rest. */
	double change = record.verified ? fmax(0.7, fmin(1.1, sqrt(aim / (*cost * *length)))) : 0.6;
	*length = fmin(LONGEST_WINDOW, fmax(shortest, *length * change));
}

void tactics_learn(struct tactics *tactics, struct window_record record)
{
	double *success = &tactics->success[record.tactic], *rate = &tactics->instruction_rate;

	tactics->attempts++;
	*success += LEARNING_RATE * ((record.verified && !record.too_cold) - *success);
	learn_length(tactics, record);
	if (record.instruction_rate > 0)
		*rate = fmax(record.instruction_rate, *rate + LEARNING_RATE * (record.instruction_rate - *rate));
	else if (record.ran_further)
		*rate = fmin(1.5 * *rate, FASTEST_RATE);
	if (record.tactic != TACTIC_PLAIN)
		return;
	tactics->page_budget *= record.verified ? PAGES_KEPT_ON_SUCCESS : 3;
	tactics->page_budget = fmax(LEAST_PAGES, fmin(MOST_LIKELY_PAGES, tactics->page_budget));
	if (record.verified)
		*success = fmax(*success, 1.5 * GOOD_ENOUGH);
}

void slow_start_learn(struct slow_start *slow_start, struct stretch early, struct stretch late)
{
	/* Swapping the halves changes only the sign, so the mean is zero for code whose speed merely varies. */
	double lost = 2 * (early.seconds * late.instructions - late.seconds * early.instructions) /
		      fmax(early.instructions + late.instructions, 1);

	slow_start->sum = SLOW_START_KEPT * slow_start->sum + lost;
	slow_start->squares = SLOW_START_KEPT * slow_start->squares + lost * lost;
	slow_start->weight = SLOW_START_KEPT * slow_start->weight + 1;
}

/* The measured mean and half the expected cooling, each weighed by how sure it is. */
struct duration slow_start_estimate(const struct slow_start *slow_start, double cooling)
{
	double expected = cooling / 2, spread = hypot(cooling, SLOW_START_OF_ANY_CODE);

	if (slow_start->weight < 2.5)
		return (struct duration){expected, spread};
	double mean = slow_start->sum / slow_start->weight;
	double variance = fmax(0, slow_start->squares / slow_start->weight - mean * mean) / (slow_start->weight - 1);
	double trust = spread * spread / (spread * spread + variance);

	return (struct duration){expected + trust * (mean - expected), sqrt(trust * variance)};
}
