/* The versioned JSON form of a profile: docs/snapshots.md. */
#pragma once

#include "base/error.h"
#include "model/profile.h"

/* Returns false with errno set if the stream fails. */
bool snapshot_write(FILE *stream, const struct profile *profile);
struct profile *snapshot_read(const char *path, struct error *error);
