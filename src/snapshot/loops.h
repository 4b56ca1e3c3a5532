/* Loops in JSON, without their metrics and amounts. */
#pragma once

#include "model/advice/advised_loops.h"
#include "snapshot/node.h"

#include <jansson.h>

json_t *source_loop_json(const struct advised_loop *loop);
json_t *machine_loop_json(const struct loop *loop);
struct loop *machine_loop_read(const struct node *node, struct profile *profile);
