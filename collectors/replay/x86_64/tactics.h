/* How to probe one thread, learnt from how its windows have fared. Nothing here depends on the window to come. */
#pragma once

#include <stdbool.h>

/*
 * A plain window copies the pages that earlier ones used. A scouted one is first interpreted while the thread is
 * stopped, to find its pages: a longer pause, for programs that keep changing memory that cannot be foreseen.
 */
enum tactic { TACTIC_PLAIN, TACTIC_SCOUTED, TACTIC_COUNT };

struct tactics {
	double success[TACTIC_COUNT], length[TACTIC_COUNT];
	double instruction_rate; /* on the high side of recent windows; 0 before the first */
	unsigned attempts;
};

struct window_record {
	enum tactic tactic;
	bool verified;
	double cost; /* seconds of interpreting */
	double instruction_rate;
};

void tactics_init(struct tactics *tactics);
enum tactic tactics_choose(const struct tactics *tactics);
void tactics_learn(struct tactics *tactics, struct window_record record);
