/* How control moves among a listing's steps. */
#pragma once

#include "inspect/listing.h"
#include "loops/nest.h"

/* Adds the loops of one function, in the nest's order and without their lines, and sets the steps' `loop`. */
void flow_add_loops(struct listing *listing, const struct nest *nest);
/* Then fills in each step's target and cause. */
void flow_analyse(struct listing *listing);
