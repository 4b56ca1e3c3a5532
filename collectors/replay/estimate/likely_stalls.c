#include "collectors/replay/estimate/likely_stalls.h"

/* The share of a timed stretch's modelled stalls that its time has room for. */
static double room_for_stalls(const struct kept_stretch *kept)
{
	double room = kept->stretch.seconds * kept->stretch.clock_hz, stalls = 0;

	for (const struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++) {
		room -= part->measures[M_BUSY_CYCLES] + part->measures[M_BRANCH_STALL];
		stalls += part->measures[M_LIKELY_STALL];
	}
	return stalls > 0 ? fmin(1, fmax(0, room) / stalls) : 1;
}

static void learn_from(const struct kept_stretch *kept)
{
	bool is_timed = has_own_speed(&kept->stretch);
	double room = is_timed ? room_for_stalls(kept) : 1, weight = is_timed * kept->fading / kept->instructions;

	for (const struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++) {
		struct stall_sums *sums = &part->function->stalls;

		sums->instructions += kept->fading * part->measures[M_INSTRUCTIONS];
		sums->branches += kept->fading * part->measures[M_BRANCH_STALL];
		sums->misses += kept->fading * part->measures[M_LIKELY_STALL];
		sums->timed_misses += weight * part->measures[M_LIKELY_STALL];
		sums->refuted_misses += weight * part->measures[M_LIKELY_STALL] * (1 - room);
	}
}

/*
 * The models start cold and see little of each stretch, so a function's mean stalls are the better guess, unless a
 * stretch that it fills is many times slower or faster: it then has other data.
 */
static double likely_cycles(const struct kept_part *part, double share_of_instructions)
{
	const struct stall_sums *sums = &part->function->stalls;
	const float *measures = part->measures;
	/* A time is too rough to refute stalls that are within its error. */
	double real_misses = 1 - sums->refuted_misses / (sums->timed_misses + LEAST_ERROR);
	double own = measures[M_BUSY_CYCLES] + measures[M_BRANCH_STALL] + real_misses * measures[M_LIKELY_STALL];
	double usual = measures[M_BUSY_CYCLES] + measures[M_INSTRUCTIONS] / fmax(sums->instructions, FLT_EPSILON) *
							 (sums->branches + real_misses * sums->misses);
	double apart = pow(log(own / usual), 2);

	return usual * pow(own / usual, share_of_instructions * apart / (1 + apart));
}

static void set_modelled_cycles(struct kept_stretch *kept)
{
	kept->modelled_cycles = 0;
	for (struct kept_part *part = kept->parts; part < kept->parts + kept->part_count; part++) {
		part->modelled_cycles = likely_cycles(part, part->measures[M_INSTRUCTIONS] / kept->instructions);
		kept->modelled_cycles += part->modelled_cycles;
	}
}

void likely_stalls_fit(struct evidence *evidence)
{
	MAP_FOR_EACH (struct known_function, function, &evidence->functions)
		function->stalls = (struct stall_sums){0};
	for (size_t i = 0; i < evidence->count; i++)
		learn_from(evidence_stretch(evidence, i));
	for (size_t i = 0; i < evidence->count; i++)
		set_modelled_cycles(evidence_stretch(evidence, i));
}
