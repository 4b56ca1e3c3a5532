/* How to probe one thread, learnt from how its windows have fared. Nothing here depends on the window to come. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * A plain window copies the pages that earlier ones used. A scouted one is first interpreted while the thread is
 * stopped, to find its pages: a longer pause, for programs that keep changing memory that cannot be foreseen.
 */
enum tactic { TACTIC_PLAIN, TACTIC_SCOUTED, TACTIC_COUNT };

struct tactics {
	double success[TACTIC_COUNT];
	double length;	/* this and the next three are of plain windows */
	double cost;	/* of interpreting, per second of a window */
	double cooling; /* a running mean over the verified ones */
	double page_budget;
	/* On the high side of recent windows, as they ran; 0 before the first plain one. */
	double instruction_rate[TACTIC_COUNT];
	double last_rate, unsteadiness; /* a running mean of the relative change from one window to the next */
	unsigned attempts;
};

struct window_record {
	enum tactic tactic;
	bool verified;
	bool too_cold;	  /* verified, but with no time that is of use */
	bool ran_further; /* it may have failed because the thread was faster than expected */
	double cost;	  /* seconds of interpreting */
	double paused;
	double cooling;		 /* seconds that cool caches may have added to a verified window */
	double instruction_rate; /* 0 if the window has no time */
};

void tactics_init(struct tactics *tactics);
enum tactic tactics_choose(const struct tactics *tactics);
void tactics_learn(struct tactics *tactics, struct window_record record);
/* From 0 to 1. While windows keep showing the same speed, more of them would add little. */
double tactics_steadiness(const struct tactics *tactics);
