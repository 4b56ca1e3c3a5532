/* How many iterations a loop has left, from its counter and its bound. A trace sees only a part of a long one. */
#pragma once

#include "collectors/replay/survey/path.h"

/* Call after patterns_survey(). Sets `iterations_left` in the blocks whose branch compares two integers that close in
 * on each other evenly. */
void bounds_survey(struct path *path, const struct path_start *start);
