/* How much more evidence is needed to narrow the errors. */
#pragma once

#include "collectors/replay/estimate/rates.h"

#define HOT_SHARE 0.02
#define MOST_AIMS_AT_A_FUNCTION (TRACES_WANTED * 2)
/* A relative half-width that counts as narrow. The total must reach what no evidence would remove. */
#define NARROW_FUNCTION 0.35

/* From 0, once errors are narrow, to 1. Also sets each function's reducible error, and what the first screen takes. */
double probe_need(struct evidence *evidence, struct rate_pool *pool);
