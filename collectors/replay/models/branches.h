/* A branch predictor that, like real ones, goes by the longest history under which it has seen a branch before. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define SITE_SLOTS 16384 /* in the models' tables of branches and of accesses */

struct branch_entry {
	uint16_t tag; /* never 0 once it is in use */
	uint16_t target;
	bool is_confirmed;
};

/* Zeroed is empty. */
struct branch_predictor {
	uint64_t history;
	struct branch_entry entries[SITE_SLOTS];
};

enum prediction { PREDICTION_NONE, PREDICTION_RIGHT, PREDICTION_WRONG };

/* Says how it would have done, and learns. It has no prediction for a branch that is new to it. */
enum prediction branch_predict(struct branch_predictor *predictor, uint64_t from, uint64_t to);
