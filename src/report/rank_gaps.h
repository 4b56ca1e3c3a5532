/* The ranks of a job that a profile lacks. */
#pragma once

#include "model/profile.h"

/* A sentence that names them, to free; or NULL if there are none. */
char *rank_gaps_text(const struct profile *profile);
/* Prints that sentence as a warning, unless the profile is that of a single rank. */
void rank_gaps_print(FILE *stream, const struct profile *profile);
