/* `pftop report`, and what the settings mean for a report. */
#pragma once

#include "config/settings.h"
#include "report/proginf.h"

/* Merges the snapshots that the settings name, and prints them on stdout. */
bool report_command(const struct settings *settings, struct error *error);
/* PROGINF_NO only silences the end of a run: a report that was asked for by name is then a detailed one. */
struct proginf_style proginf_style_of(const struct settings *settings);
