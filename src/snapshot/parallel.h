/* OpenMP's rows in JSON, without their metrics and amounts. */
#pragma once

#include "model/parallel.h"
#include "snapshot/node.h"

#include <jansson.h>

json_t *parallel_row_json(const struct parallel_row *row);
struct parallel_row *parallel_row_read(const struct node *node, struct profile *profile);
