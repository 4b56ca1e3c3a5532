/* `pftop diff`: what changed between two runs, and whether that is allowed. */
#pragma once

#include "config/settings.h"
#include "report/diff/change.h"

#define STATUS_GATE_FAILED 1

/* Prints the comparison and says whether the gates held. Prints nothing if the settings name what is not there. */
bool diff_print(FILE *stream, const struct settings *settings, const struct profile *const profiles[SIDE_COUNT],
		bool *passed, struct error *error);
/* Reads the two snapshots, and prints on stdout. */
bool diff_command(const struct settings *settings, int *status, struct error *error);
