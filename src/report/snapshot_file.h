#pragma once

#include "base/error.h"

#include <jansson.h>

/* The JSON of a snapshot in a version that this pftop reads, or NULL with what is wrong with the file. */
json_t *snapshot_file_parse(const char *path, struct error *error);
