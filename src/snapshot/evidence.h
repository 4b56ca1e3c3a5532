/* A loop's evidence, and the flags of a loop or function, in a snapshot. Each is NULL or absent if there is none. */
#pragma once

#include "model/loops.h"
#include "snapshot/node.h"

#include <jansson.h>

json_t *loop_evidence_json(const struct loop_evidence *evidence);
void loop_evidence_read(struct node node, struct loop_evidence *into);
json_t *build_flags_json(const struct build_flags *flags);
void build_flags_read(struct node node, struct build_flags *flags);
