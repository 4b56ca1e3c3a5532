#include "collectors/replay/x86_64/tactics.h"

#include "collectors/replay/x86_64/snapshot.h"

#include <math.h>

/* Long windows dilute the doubt about their start; short ones are cheap, so there are more of them. */
#define LONGEST_WINDOW 1.2e-3
#define SHORTEST_PLAIN 250e-6
#define FIRST_PLAIN 500e-6
/* The budgets leave this much for interpreting beside each second of pause. */
#define COST_PER_PAUSE 4
#define LEAST_COST_AIMED_AT 0.9e-3
#define WINDOW_PER_COOLING 7

#define FIRST_SCOUTED_RATE 4e9
#define FASTEST_RATE 2e10

/* Relative changes between windows: below the first is mere noise of their timing. */
#define STEADY 0.04
#define UNSTEADY 0.10

#define LEAST_PAGES 24
#define PAGES_KEPT_ON_SUCCESS 0.94

#define LEARNING_RATE 0.15
/* Plain windows are timed so much better that they are preferred even when most fail. */
#define GOOD_ENOUGH 0.25
#define TRY_THE_OTHER_EVERY 12
#define EARLY_ATTEMPTS 24

void tactics_init(struct tactics *tactics)
{
	*tactics = (struct tactics){.success = {0.7, 1},
				    .length = FIRST_PLAIN,
				    .unsteadiness = 1,
				    .instruction_rate[TACTIC_SCOUTED] = FIRST_SCOUTED_RATE,
				    .page_budget = 4 * LEAST_PAGES};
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
	if (record.verified) {
		tactics->cooling += (tactics->cooling > 0 ? LEARNING_RATE : 1) * (record.cooling - tactics->cooling);
		tactics->cost +=
			(tactics->cost > 0 ? 2 * LEARNING_RATE : 1) * (record.cost / tactics->length - tactics->cost);
	}
	double shortest = fmax(SHORTEST_PLAIN,
			       WINDOW_PER_COOLING * tactics->cooling * fmin(1, 2 * tactics->success[TACTIC_PLAIN]));
	double aim = fmax(LEAST_COST_AIMED_AT, COST_PER_PAUSE * record.paused);
	/* A shorter window has less chance of meeting whatever made this one fail, and many failures bias the rest. */
	double change = record.verified ? fmax(0.7, fmin(1.1, sqrt(aim / (tactics->cost * tactics->length)))) : 0.6;

	tactics->length = fmin(LONGEST_WINDOW, fmax(shortest, tactics->length * change));
}

static void learn_steadiness(struct tactics *tactics, double rate)
{
	double change = rate > 0 ? fabs(rate - tactics->last_rate) / fmax(rate, tactics->last_rate) : 1;

	tactics->unsteadiness += LEARNING_RATE * (change - tactics->unsteadiness);
	tactics->last_rate = rate;
}

double tactics_steadiness(const struct tactics *tactics)
{
	return fmax(0, fmin(1, (UNSTEADY - tactics->unsteadiness) / (UNSTEADY - STEADY)));
}

void tactics_learn(struct tactics *tactics, struct window_record record)
{
	double *success = &tactics->success[record.tactic], *rate = &tactics->instruction_rate[record.tactic];

	tactics->attempts++;
	learn_steadiness(tactics, record.instruction_rate);
	*success += LEARNING_RATE * ((record.verified && !record.too_cold) - *success);
	if (record.instruction_rate > 0)
		*rate = fmax(record.instruction_rate, *rate + LEARNING_RATE * (record.instruction_rate - *rate));
	else if (record.ran_further)
		*rate = fmin(1.5 * *rate, FASTEST_RATE);
	if (record.tactic != TACTIC_PLAIN)
		return;
	learn_length(tactics, record);
	tactics->page_budget *= record.verified ? PAGES_KEPT_ON_SUCCESS : 3;
	tactics->page_budget = fmax(LEAST_PAGES, fmin(MOST_LIKELY_PAGES, tactics->page_budget));
	if (record.verified)
		*success = fmax(*success, 1.5 * GOOD_ENOUGH);
}
