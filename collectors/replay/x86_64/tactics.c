#include "collectors/replay/x86_64/tactics.h"

#include <math.h>

/* Long windows dilute the doubt about the stops; short ones are cheap, so there are more of them. */
#define LONGEST_WINDOW 1e-3
#define SHORTEST_WINDOW 150e-6
#define FIRST_WINDOW 400e-6
#define COST_AIMED_AT 3e-3

#define LEARNING_RATE 0.15
#define GOOD_ENOUGH 0.75
#define WORTH_THE_PAUSE 0.15
#define TRY_THE_OTHER_EVERY 10

void tactics_init(struct tactics *tactics)
{
	*tactics = (struct tactics){.success = {0.9, 1}, .length = {FIRST_WINDOW, SHORTEST_WINDOW}};
}

enum tactic tactics_choose(const struct tactics *tactics)
{
	if (tactics->success[TACTIC_PLAIN] >= GOOD_ENOUGH)
		return TACTIC_PLAIN;
	bool scouting_pays = tactics->success[TACTIC_SCOUTED] > tactics->success[TACTIC_PLAIN] + WORTH_THE_PAUSE;
	bool try_the_other = tactics->attempts % TRY_THE_OTHER_EVERY == 0;

	return scouting_pays != try_the_other ? TACTIC_SCOUTED : TACTIC_PLAIN;
}

void tactics_learn(struct tactics *tactics, struct window_record record)
{
	double *length = &tactics->length[record.tactic], *success = &tactics->success[record.tactic];
	/* A shorter window has less chance of meeting whatever made this one fail. */
	double change = record.verified ? fmax(0.7, fmin(1.25, sqrt(COST_AIMED_AT / record.cost))) : 0.75;

	tactics->attempts++;
	*success += LEARNING_RATE * (record.verified - *success);
	*length = fmax(SHORTEST_WINDOW, fmin(LONGEST_WINDOW, *length * change));
	if (record.verified)
		tactics->instruction_rate =
			fmax(record.instruction_rate,
			     tactics->instruction_rate +
				     LEARNING_RATE * (record.instruction_rate - tactics->instruction_rate));
}
