/* Which row of one run is which of the other, and what the user's words name. */
#pragma once

#include "base/error.h"
#include "report/diff/families.h"

struct named_pair {
	const char *name, *module; /* the module is the new run's, if that has the row */
	struct pair pair;
	bool is_sum; /* of a family */
};

struct named_pairs {
	ARRAY(struct named_pair) list;
	struct profile *sums[SIDE_COUNT]; /* that hold the rows of families */
};

/* Every family of either run. One that only moved to another file, as when a program is renamed, is one pair. */
struct named_pairs match_functions(const struct profile *const profiles[SIDE_COUNT], const struct families *families);
struct named_pairs match_python_functions(const struct profile *const profiles[SIDE_COUNT]);
struct named_pairs match_regions(const struct profile *const profiles[SIDE_COUNT]);
void named_pairs_deinit(struct named_pairs *pairs);

/* A key of the metric table, or an event's. The measure may point to `key`. */
bool find_measure(const char *key, const struct profile *const profiles[SIDE_COUNT], struct measure *measure,
		  struct error *error);

/* The sum of the functions that a name stands for: it may be in several files, or overloaded. Or else a region. */
struct selection {
	struct tally sums[SIDE_COUNT];
	int counts[SIDE_COUNT];
	const char *name; /* as typed, or that of the family which had to be taken whole */
	bool widened;
};

bool select_function(const char *name, const struct profile *const profiles[SIDE_COUNT],
		     const struct families *families, struct selection *selection, struct error *error);
struct pair pair_of_selection(const struct selection *selection, const struct profile *const profiles[SIDE_COUNT]);
void selection_deinit(struct selection *selection);
