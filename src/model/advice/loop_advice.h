/* Why a loop is slow, and what a remedy would save. docs/causes.md has the rules. */
#pragma once

#include "model/advice/advice.h"
#include "model/loops.h"

bool loop_is_worth_advice(const struct profile *profile, const struct source_loop *loop); /* by its time */
bool loop_is_explained(const struct source_loop *loop);					  /* by traces */
/* None for a healthy loop, or one with too little of the time. It does not point into `loop` itself. */
struct advice advice_for_loop(const struct profile *profile, const struct source_loop *loop);
