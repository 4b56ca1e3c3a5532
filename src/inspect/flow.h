/* How control moves among a listing's steps. */
#pragma once

#include "inspect/listing.h"

/* Fills in the loops, and each step's target, cause and loop. */
void flow_analyse(struct listing *listing);
