/*
 * Replay jumps over the turns of counted loops, leaving their floating-point results stale. The counts and the integer
 * registers come out as if every turn had run.
 */
#pragma once

#include "collectors/replay/x86_64/interpreter/code_cache.h"

/* For an EXIT_LOOP that skip_turns() has declined. Sets when the block is to exit again. */
void find_loop(const struct code_cache *cache, struct block *head);
/* Whether so many branches of a verified window hung on floating-point values that stale ones could change its counts.
 */
bool numbers_may_have_steered(const struct window_result *result);
/* The same for a window that failed: whether it ran any such branch. */
bool numbers_may_have_misled(const struct code_cache *cache);
