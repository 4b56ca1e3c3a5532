#include "collectors/replay/survey/survey.h"

#include "collectors/replay/survey/bounds.h"
#include "collectors/replay/survey/dataflow.h"
#include "collectors/replay/survey/patterns.h"

#include <math.h>
#include <stdlib.h>

void survey_deinit(struct survey *survey)
{
	path_deinit(&survey->path);
	free(survey->lines);
	free(survey->findings.blocks.items);
	free(survey->findings.accesses.items);
}

bool survey_is_due(struct survey *survey, uint64_t address)
{
	unsigned stops = survey->stops[slot_of(address / LINE_SIZE)]++;

	return stops < 2 * TRACES_WANTED || stops % (2 * TRACES_WANTED) == 0;
}

static void count_step(float *facts, const struct effect *effect, const struct machine *machine, float runs)
{
	bool is_vector = effect->elements > 1;

	facts[FACT_INSTRUCTIONS] += runs;
	facts[FACT_BRANCHES] += runs * (effect->flow == FLOW_BRANCH || (effect->flow == FLOW_JUMP && !effect->target));
	facts[FACT_CALLS] += runs * (effect->flow == FLOW_CALL);
	facts[FACT_FRAME_ACCESSES] += runs * (effect->uses_the_frame && (effect->loads || effect->stores));
	facts[is_vector ? FACT_VECTOR_FLOATS : FACT_SCALAR_FLOATS] += runs * (effect->arithmetic != ARITHMETIC_NONE);
	facts[FACT_SCALAR_ROOTS] += runs * (!is_vector && effect->arithmetic == ARITHMETIC_DIVIDE && !effect->divisor);
	facts[FACT_VECTOR_INSTRUCTIONS] += runs * is_vector;
	facts[FACT_VECTOR_BITS] += runs * is_vector * 8 * effect->elements * effect->element_bytes;
	facts[FACT_MULTIPLIER_CYCLES] += runs * (effect->arithmetic == ARITHMETIC_MULTIPLY) / UNITS_OF_A_KIND;
	facts[FACT_DIVIDER_CYCLES] += runs * divider_cycles(machine, effect);
	facts[FACT_INTEGER_DIVIDER_CYCLES] += runs * !effect->has_vector_register * divider_cycles(machine, effect);
	facts[FACT_DOUBLES_DIVIDER_CYCLES] +=
		runs * (is_vector && effect->element_bytes == sizeof(double)) * divider_cycles(machine, effect);
	facts[FACT_ORDERING_CYCLES] +=
		runs * (effect->is_locked * machine->locked_cycles + effect->is_fence * machine->fence_cycles);
}

/* A conditional jump fuses with the comparison before it, but a core follows only one jump in a cycle. */
static void count_work(struct path_block *block, const struct machine *machine, double crowding)
{
	float *facts = block->finding.facts, runs = block->finding.runs;
	double loads = 0, vector_stores = 0;

	for (const struct step *step = block->steps; step < block->steps + block->step_count; step++) {
		count_step(facts, &step->effect, machine, runs);
		loads += step->effect.loads;
		vector_stores += step->effect.stores && step->effect.has_vector_register;
	}
	double slots = facts[FACT_INSTRUCTIONS] - facts[FACT_BRANCHES];
	double units = fmax(fmax(slots / ISSUE_WIDTH, facts[FACT_MULTIPLIER_CYCLES]),
			    fmax(runs * fmax(loads / UNITS_OF_A_KIND, vector_stores), block->finding.taken));
	facts[FACT_ISSUE_CYCLES] = crowding * units + facts[FACT_ORDERING_CYCLES];
}

void survey_trace(struct survey *survey, const struct machine *machine, const struct surveyed_trace *trace)
{
	struct path *path = &survey->path;
	size_t count;
	const struct memory_access *accesses = memory_model_accesses(trace->memory, &count);

	survey->findings.blocks.count = survey->findings.accesses.count = 0;
	survey->lines = survey->lines ?: written_lines_create();
	path_follow(path, trace->start.architecture, trace->start.pages, accesses, count);
	patterns_survey(path, machine->l1d, &survey->findings);
	bounds_survey(path, &trace->start);
	dataflow_survey(path, machine, &trace->start);
	sharing_survey(path, survey->lines, trace->watched, trace->thread);
	ARRAY_FOR_EACH (item, path->blocks) {
		struct block_finding *finding = &(*item)->finding;
		float *facts = finding->facts;

		if (finding->runs < path->fewest_runs || !(*item)->simulated_runs)
			continue;
		count_work(*item, machine, trace->crowding);
		facts[FACT_MISPREDICTIONS] = finding->runs * memory_model_miss_rate(trace->memory, finding->address);
		facts[FACT_MISPREDICTION_CYCLES] = facts[FACT_MISPREDICTIONS] * machine->misprediction_cycles;
		*ARRAY_PUSH(survey->findings.blocks) = *finding;
	}
}
