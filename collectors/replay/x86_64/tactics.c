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
/* Plain windows are so much cheaper that they are preferred even when most fail. */
#define GOOD_ENOUGH 0.25
/* But where they miss what the thread changes, those that verify are an unfair sample. Images mend that. */
#define FORESIGHT_BESIDE_IMAGES 0.45
#define FORESIGHT_BESIDE_SCOUTING 0.1
/* One window that misses so many shows that more history would not help. */
#define HOPELESS_PAGES 600
/* An interpreter's code can take milliseconds to get up to speed again, which only long windows show. */
#define BLOCKS_OF_MUCH_CODE 800
#define PAUSE_OF_A_SMALL_IMAGE 3e-3
#define RELIABLE 0.75
/* The worse tactic is tried again once the better one has cost so many times as much. */
#define PATIENCE 8

void tactics_init(struct tactics *tactics)
{
	*tactics = (struct tactics){.success = {0.7, 1, 1},
				    .length = FIRST_PLAIN,
				    .foresight = 1,
				    .unsteadiness = 1,
				    .instruction_rate[TACTIC_SCOUTED] = FIRST_SCOUTED_RATE,
				    .page_budget = 4 * LEAST_PAGES};
}

static bool plain_will_do(const struct tactics *tactics, bool images_verify)
{
	double foresight = images_verify ? FORESIGHT_BESIDE_IMAGES : FORESIGHT_BESIDE_SCOUTING;

	return tactics->no_pause_would_help ||
	       (tactics->success[TACTIC_PLAIN] >= GOOD_ENOUGH && tactics->foresight >= foresight);
}

enum tactic tactics_choose(const struct tactics *tactics, double image_pause)
{
	const double *success = tactics->success;
	enum tactic other = isinf(image_pause) ? TACTIC_SCOUTED : TACTIC_IMAGED;
	bool images_verify = other == TACTIC_IMAGED && success[other] > RELIABLE;

	if (images_verify && image_pause < PAUSE_OF_A_SMALL_IMAGE && tactics->blocks > BLOCKS_OF_MUCH_CODE)
		return TACTIC_IMAGED;
	if (plain_will_do(tactics, images_verify))
		return TACTIC_PLAIN;
	/* The pages that the other finds may be all that plain windows lacked, and a new phase may suit either. */
	bool other_is_better = success[other] > success[TACTIC_PLAIN];
	enum tactic worse = other_is_better ? TACTIC_PLAIN : other;
	bool try_the_worse = tactics->spent_since[worse] >= PATIENCE * tactics->last_cost[worse];

	return other_is_better != try_the_worse ? other : TACTIC_PLAIN;
}

double tactics_length(const struct tactics *tactics, enum tactic tactic)
{
	return tactic == TACTIC_PLAIN	 ? tactics->length
	       : tactic == TACTIC_IMAGED ? IMAGED_WINDOW
					 : LONGEST_SCOUTED_WINDOW;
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

static void learn_costs(struct tactics *tactics, struct window_record record)
{
	double cost = record.cost + COST_PER_PAUSE * record.paused;

	for (enum tactic tactic = 0; tactic < TACTIC_COUNT; tactic++)
		tactics->spent_since[tactic] += cost;
	tactics->spent_since[record.tactic] = 0;
	tactics->last_cost[record.tactic] = cost;
}

static void learn_foresight(struct tactics *tactics, double missed_changes)
{
	double rate = fmax(LEARNING_RATE, fmin(1, missed_changes / HOPELESS_PAGES));

	tactics->foresight += rate * (!missed_changes - tactics->foresight);
}

void tactics_learn(struct tactics *tactics, struct window_record record)
{
	double *success = &tactics->success[record.tactic], *rate = &tactics->instruction_rate[record.tactic];

	learn_costs(tactics, record);
	tactics->no_pause_would_help = record.verified ? record.tactic == TACTIC_PLAIN : record.failed_regardless;
	learn_steadiness(tactics, record.instruction_rate);
	*success += LEARNING_RATE * ((record.verified && !record.has_no_time) - *success);
	if (record.verified)
		tactics->blocks += LEARNING_RATE * (record.blocks - tactics->blocks);
	if (record.instruction_rate > 0)
		*rate = fmax(record.instruction_rate, *rate + LEARNING_RATE * (record.instruction_rate - *rate));
	else if (record.ran_further)
		*rate = fmin(1.5 * *rate, FASTEST_RATE);
	if (record.tactic != TACTIC_PLAIN)
		return;
	learn_length(tactics, record);
	learn_foresight(tactics, record.missed_changes);
	tactics->page_budget *= record.verified ? PAGES_KEPT_ON_SUCCESS : 3;
	tactics->page_budget = fmax(LEAST_PAGES, fmin(MOST_LIKELY_PAGES, tactics->page_budget));
	if (record.verified)
		*success = fmax(*success, 1.5 * GOOD_ENOUGH);
}
