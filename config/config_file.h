#pragma once

#include "config/settings.h"

/* Applies the file's keys. With no path it reads the user's own file, which need not exist. */
bool config_file_apply(struct settings *settings, const char *path, struct error *error);
