/* How to probe one thread, learnt from how its windows have fared. Nothing here depends on the window to come. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * A plain window copies the pages that earlier ones used. A scouted one is first interpreted while the thread is
 * stopped, to find its pages: a longer pause, for programs that keep changing memory that cannot be foreseen.
 */
enum tactic { TACTIC_PLAIN, TACTIC_SCOUTED, TACTIC_COUNT };

/* The time that windows lose at their start, while caches and branch predictors recover from the pause. */
struct slow_start {
	double sum, squares, weight; /* these fade */
};

/* Sums that fade, over the windows for which the odometer gave a speed. */
struct slowdown {
	double timed_seconds, true_seconds, weight;
};

struct tactics {
	double success[TACTIC_COUNT], length[TACTIC_COUNT];
	double cost[TACTIC_COUNT];    /* of interpreting, per second of a window */
	struct slow_start slow_start; /* of plain windows */
	struct slowdown slowdown;     /* of scouted ones */
	double cooling;		      /* a running mean over verified plain windows */
	double page_budget;	      /* for a plain window */
	double instruction_rate;      /* on the high side of recent windows; 0 before the first */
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

struct stretch {
	double instructions, seconds;
};

struct duration {
	double seconds, doubt;
};

void tactics_init(struct tactics *tactics);
enum tactic tactics_choose(const struct tactics *tactics);
void tactics_learn(struct tactics *tactics, struct window_record record);

/* From the two halves of one window. */
void slow_start_learn(struct slow_start *slow_start, struct stretch early, struct stretch late);
/* `cooling` is the most that is to be expected, and counts while the windows are few or disagree. */
struct duration slow_start_estimate(const struct slow_start *slow_start, double cooling);
