/* The run's advice, in the text report and in a snapshot. */
#pragma once

#include "model/profile.h"

#include <jansson.h>

void advice_print(FILE *stream, const struct profile *profile); /* nothing if there is none */
json_t *advice_json(const struct profile *profile);
