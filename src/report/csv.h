/* One line for each metric of each row: docs/reports.md. */
#pragma once

#include "model/profile.h"

/* Returns false with errno set if the stream fails. */
bool csv_write(FILE *stream, const struct profile *profile);
