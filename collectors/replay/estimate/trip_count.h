/* How many iterations a loop runs each time that it is entered, from traces that mostly see only a part of that. */
#pragma once

#include "model/value.h"

/* What one trace saw. */
struct trip_sighting {
	double iterations, exits;
	double left;   /* at its start, by the loop's counter and bound; 0 if unknown */
	double whole;  /* its longest pass from end to end; 0 if it saw none */
	bool is_aimed; /* so that it may have begun with the first iteration, and not with a random one */
};

/* Zeroed is none. */
struct trip_evidence {
	double traces, iterations, exits, iteration_squares, exit_squares, products;
	double most_left;
	bool most_left_recurs;
	double random_starts, random_left;
};

/* What came before counts for `kept` of what it did. */
void trip_evidence_add(struct trip_evidence *evidence, struct trip_sighting sighting, double kept);
struct value trip_count_of(const struct trip_evidence *evidence);
