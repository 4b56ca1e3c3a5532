/* How each instruction goes through memory: its stride, the lines that it fetches, and how much of them is used. */
#pragma once

#include "collectors/replay/models/cache.h"
#include "collectors/replay/survey/path.h"

/* Adds to the blocks' facts from FACT_UNIT_ACCESSES on, and to the findings' accesses. */
void patterns_survey(struct path *path, struct cache_shape l1, struct findings *findings);
