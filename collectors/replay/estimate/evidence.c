#include "collectors/replay/estimate/evidence.h"

#include <stdlib.h>
#include <string.h>

#define PART_LIMIT 40000

static void forget_oldest(struct evidence *evidence)
{
	struct kept_stretch *kept = evidence_stretch(evidence, 0);

	for (size_t i = 0; i < kept->part_count; i++)
		kept->parts[i].function->part_count--;
	evidence->part_count -= kept->part_count;
	free(kept->parts);
	evidence->first++;
	evidence->count--;
}

void evidence_deinit(struct evidence *evidence)
{
	while (evidence->count)
		forget_oldest(evidence);
	map_clear(&evidence->functions);
}

struct known_function *evidence_function(const struct evidence *evidence, const struct symbol *symbol)
{
	return map_find(&evidence->functions, &symbol, sizeof(symbol));
}

const struct known_function *evidence_usable(const struct evidence *evidence, const struct symbol *symbol)
{
	const struct known_function *function = evidence_function(evidence, symbol);

	return function && function->parts && !function->is_undersampled ? function : NULL;
}

struct known_function *evidence_obtain(struct evidence *evidence, const struct symbol *symbol)
{
	struct known_function *function = map_obtain(&evidence->functions, &symbol, sizeof(symbol), sizeof(*function));

	function->symbol = symbol;
	return function;
}

static double instructions_in(const struct part *parts, size_t count)
{
	double instructions = 0;

	for (size_t i = 0; i < count; i++)
		instructions += parts[i].measures[M_BUSY_CYCLES] > 0 ? parts[i].measures[M_INSTRUCTIONS] : 0;
	return instructions;
}

void evidence_add(struct evidence *evidence, const struct stretch *stretch, const struct part *parts, size_t count)
{
	double instructions = instructions_in(parts, count);

	if (instructions < 1)
		return;
	while (evidence->count == KEPT_STRETCHES || evidence->part_count > PART_LIMIT)
		forget_oldest(evidence);

	struct kept_stretch *kept = evidence_stretch(evidence, evidence->count++);
	double most_cycles = 0;

	*kept = (struct kept_stretch){.stretch = *stretch,
				      .instructions = instructions,
				      .fading = 1,
				      .parts = reallocate(NULL, count, sizeof(*kept->parts))};
	for (const struct part *part = parts; part < parts + count; part++) {
		if (!(part->measures[M_BUSY_CYCLES] > 0))
			continue;
		struct kept_part *copy = &kept->parts[kept->part_count++];

		*copy = (struct kept_part){.function = evidence_obtain(evidence, part->symbol)};
		memcpy(copy->measures, part->measures, sizeof(copy->measures));
		copy->function->part_count++;
		double cycles =
			part->measures[M_BUSY_CYCLES] + part->measures[M_LIKELY_STALL] + part->measures[M_BRANCH_STALL];
		if (cycles > most_cycles) {
			most_cycles = cycles;
			kept->main_function = copy->function;
		}
	}
	if (kept->main_function)
		kept->main_function->new_speeds += has_own_speed(stretch);
	evidence->part_count += kept->part_count;
	evidence->new_stretches++;
	evidence->new_parts += kept->part_count;
}

void evidence_add_samples(struct evidence *evidence, const struct sampled *samples, size_t count)
{
	evidence->whole.unreported = 0;
	MAP_FOR_EACH (struct known_function, function, &evidence->functions)
		function->unreported = function->new_speeds = 0;
	for (size_t i = 0; i < count; i++) {
		struct known_function *function = evidence_obtain(evidence, samples[i].symbol);

		function->sampled += samples[i].seconds;
		function->spinning += samples[i].spinning * samples[i].seconds;
		evidence->whole.sampled += samples[i].seconds;
	}
}

bool evidence_is_half_new(const struct evidence *evidence)
{
	return evidence->new_stretches > KEPT_STRETCHES / 2 || evidence->new_parts > PART_LIMIT / 2;
}

void evidence_end_epoch(struct evidence *evidence, double sample_period)
{
	evidence->new_stretches = evidence->new_parts = 0;
	evidence->whole.sampled *= WEIGHT_OF_A_STOPGAP;
	MAP_FOR_EACH (struct known_function, function, &evidence->functions) {
		function->sampled *= WEIGHT_OF_A_STOPGAP;
		function->spinning *= WEIGHT_OF_A_STOPGAP;
		function->aims *= WEIGHT_OF_A_STOPGAP;
		function->failed_aims *= WEIGHT_OF_A_STOPGAP;
		if (!function->part_count && function->sampled < sample_period / 2)
			map_remove(&evidence->functions, function);
	}
	for (size_t i = 0; i < evidence->count; i++) {
		struct kept_stretch *kept = evidence_stretch(evidence, i);

		kept->fading = fmax(WEIGHT_OF_A_STOPGAP * kept->fading, FLT_EPSILON);
	}
}
