/* Finding and reading the user's text files. */
#pragma once

#include "base/error.h"

/* A new string: where the user keeps pftop's file of this name. NULL if there is no home. */
char *config_file_path(const char *name);
/* The file as a new string, without a byte-order mark; or NULL. */
char *config_text_read(const char *path, struct error *error);
/* Steps over the line ending, of any kind, that `line_end` is at. */
const char *config_text_next_line(const char *line_end);
