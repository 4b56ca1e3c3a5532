/*
 * Where a breakpoint would bring the evidence that is most lacking. Programs go through phases, so only code that the
 * latest samples have met is likely to be met again.
 */
#pragma once

#include "collectors/replay/estimate/evidence.h"
#include "collectors/sampler/sampled_time.h"

/* A function or a loop, with those of them that fell in it. */
struct quarry {
	struct known_function *known;
	ARRAY(const struct sampled_time *) samples;
};

/* The map has a struct quarry for each symbol. Zeroed is empty. */
void quarries_add(struct map *quarries, struct evidence *evidence, const struct symbol *symbol,
		  const struct sampled_time *sample);
void quarries_clear(struct map *quarries);

/*
 * Gives it an aim, unless the hints are full of worthier ones. `lack` runs from 0 to 1, for one with no evidence. The
 * aim is at another thread than `traced`, if there is one.
 */
void aims_offer(struct probe_hints *hints, const struct quarry *quarry, struct latest_samples latest, double lack,
		pid_t traced);
void aims_offer_functions(struct probe_hints *hints, struct evidence *evidence, struct latest_samples latest);
/* For each that the helper has tried. The symbol need not be this evidence's. */
void aims_count(struct evidence *evidence, const struct symbol *symbol, bool gave_a_speed);
