/*
 * Where a breakpoint would bring the evidence that is most lacking. Programs go through phases, so code is likely to be
 * met only if it runs now, or has been away for as long as it was the last time.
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

/* Keeps an aim for it, at another thread than `traced` if there is one. */
void aims_sight(const struct evidence *evidence, const struct quarry *quarry, struct latest_samples latest,
		pid_t traced);
/* False if it is not likely to run soon. `lack` is 1 for a function with no speed. Worthier aims come first. */
bool aims_offer(struct probe_hints *hints, const struct evidence *evidence, const struct known_function *known,
		double lack);
void aims_offer_functions(struct probe_hints *hints, struct evidence *evidence, struct latest_samples latest);
/* For each that the helper has tried. The symbol need not be this evidence's. */
void aims_count(struct evidence *evidence, const struct symbol *symbol, bool gave_a_speed);
