/* Loops in JSON, without their metrics and amounts. */
#pragma once

#include "model/loops.h"
#include "snapshot/node.h"

#include <jansson.h>

json_t *source_loop_json(const struct profile *profile, const struct source_loop *loop);
json_t *machine_loop_json(const struct loop *loop);
struct loop *machine_loop_read(const struct node *node, struct profile *profile);
