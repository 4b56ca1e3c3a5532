/* How to probe one thread, learnt from how its windows have fared. Nothing here depends on the window to come. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/*
 * A plain window copies the pages that earlier ones used. The other two make a longer pause, for programs that keep
 * changing memory that cannot be foreseen. An imaged one copies all of it. Where that is too much, a scouted one is
 * first interpreted while the thread is stopped, to find its pages.
 */
enum tactic { TACTIC_PLAIN, TACTIC_IMAGED, TACTIC_SCOUTED, TACTIC_COUNT };

#define IMAGED_WINDOW 3e-3
#define LONGEST_SCOUTED_WINDOW 400e-6

struct tactics {
	double success[TACTIC_COUNT];
	double length;	/* this and the next three are of plain windows */
	double cost;	/* of interpreting, per second of a window */
	double cooling; /* a running mean over the verified ones */
	double blocks;	/* the same, of any tactic's */
	double page_budget;
	double foresight; /* the share of plain windows that missed no change */
	/* On the high side of recent windows, as they ran; 0 if unknown. */
	double instruction_rate[TACTIC_COUNT];
	double last_rate, unsteadiness;	  /* a running mean of the relative change from one window to the next */
	double last_cost[TACTIC_COUNT];	  /* with the pause */
	double spent_since[TACTIC_COUNT]; /* on the others, since its last window */
	bool no_pause_would_help;	  /* a window like the last one */
};

struct window_record {
	enum tactic tactic;
	bool verified;
	bool has_no_time;	/* that is of use, after its long pause */
	bool failed_regardless; /* of which pages were copied */
	bool ran_further;	/* it may have failed because the thread was faster than expected */
	double cost;		/* seconds of interpreting */
	double paused;
	double missed_changes; /* if it failed, the pages of integers that it wrote to and that had not been copied */
	double blocks;
	double cooling;		 /* seconds that cool caches may have added to a verified window */
	double instruction_rate; /* 0 if the window has no time */
};

void tactics_init(struct tactics *tactics);
/* `image_pause` is how long an image would take; infinite if there can be none. */
enum tactic tactics_choose(const struct tactics *tactics, double image_pause);
double tactics_length(const struct tactics *tactics, enum tactic tactic);
void tactics_learn(struct tactics *tactics, struct window_record record);
/* From 0 to 1. While windows keep showing the same speed, more of them would add little. */
double tactics_steadiness(const struct tactics *tactics);
