/* Keeps the work of unwinding within a budget, by taking a random share of the samples. */
#pragma once

/* In frames a second. */
#define PACE_BUDGET 10000

struct pace {
	double share;
	double since, work; /* of the stretch over which the share has held */
	unsigned short random[3];
};

#define PACE_START ((struct pace){.share = 1, .random = {1, 2, 3}})

/* How many samples the one at this time stands for; 0 to pass it over. */
double pace_admit(struct pace *pace, double time);
void pace_spend(struct pace *pace, double work);
