/* What the values on a path depend on: the chains that a loop carries, and the numbers that it computes with. */
#pragma once

#include "collectors/replay/models/machine.h"
#include "collectors/replay/survey/path.h"

static inline double divider_cycles(const struct machine *machine, const struct effect *effect)
{
	return effect->divisions * machine->division_cycles[effect->elements * effect->element_bytes / 32];
}

/*
 * Follows the first part of the path, and counts that in the blocks' simulated runs. Gives them their facts of chains,
 * overlaps, divisors and subnormal numbers, scaled up to all their runs.
 */
void dataflow_survey(struct path *path, const struct machine *machine, const struct path_start *start);
