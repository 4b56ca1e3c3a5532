/* A mispredicted branch loses its time where it leads, which may be in another loop of a nest. */
#pragma once

#include "model/advice/advice.h"
#include "model/loops.h"

/* One loop of the nest gets advice on that loss, and it is no fault of the others. `own` is what the loop alone got. */
struct advice judge_in_its_nest(const struct profile *profile, const struct source_loop *loop, struct advice own);
