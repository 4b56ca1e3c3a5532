#include "collectors/replay/estimate/likely_stalls.h"

static double unstalled_cycles(const struct kept_part *part)
{
	return part->measures[M_BUSY_CYCLES] + part->measures[M_BRANCH_STALL];
}

/* The share of a timed stretch's modelled stalls that its time has room for. */
static double room_for_stalls(const struct kept_stretch *kept)
{
	double room = kept->stretch.seconds * kept->stretch.clock_hz, stalls = 0;

	for (const struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++) {
		room -= unstalled_cycles(part);
		stalls += part->measures[M_LIKELY_STALL];
	}
	return stalls > 0 ? fmin(1, fmax(0, room) / stalls) : 1;
}

static void learn_from(const struct kept_stretch *kept)
{
	double room = room_for_stalls(kept), weight = kept->fading / kept->instructions;

	for (const struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++) {
		part->function->modelled_stalls += weight * part->measures[M_LIKELY_STALL];
		part->function->refuted_stalls += weight * part->measures[M_LIKELY_STALL] * (1 - room);
	}
}

static void set_modelled_cycles(struct kept_stretch *kept)
{
	kept->modelled_cycles = 0;
	for (struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++) {
		const struct known_function *function = part->function;
		/* A time is too rough to refute stalls that are within its error. */
		double refuted = function->refuted_stalls / (function->modelled_stalls + LEAST_ERROR);

		part->modelled_cycles = unstalled_cycles(part) + (1 - refuted) * part->measures[M_LIKELY_STALL];
		kept->modelled_cycles += part->modelled_cycles;
	}
}

void likely_stalls_fit(struct evidence *evidence)
{
	MAP_FOR_EACH (struct known_function, function, &evidence->functions)
		function->modelled_stalls = function->refuted_stalls = 0;
	for (size_t i = 0; i < evidence->count; i++)
		if (has_own_speed(&evidence_stretch(evidence, i)->stretch))
			learn_from(evidence_stretch(evidence, i));
	for (size_t i = 0; i < evidence->count; i++)
		set_modelled_cycles(evidence_stretch(evidence, i));
}
