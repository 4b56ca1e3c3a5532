/* The hottest source line of a function, for advice. */
#pragma once

#include "inspect/inspector.h"

/* "flux.c:88", to free. NULL if it is unknown, or not known yet. */
char *hot_line_in(struct inspection *inspection, const struct profile *profile);
/* Sets `hot_line` in the functions that the run's advice is about, as far as two seconds allow. */
void hot_lines_find(struct profile *profile);
/* The same for a snapshot, which lacks them if it was taken during the run. */
void hot_lines_complete(struct profile *profile);
