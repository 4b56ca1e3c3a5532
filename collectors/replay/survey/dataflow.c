#include "collectors/replay/survey/dataflow.h"

#include "collectors/replay/survey/operands.h"

#include <math.h>
#include <stdlib.h>

enum { WINDOW = 256 }; /* instructions that a core has in flight */

/* The cycle in which a value is there, and how the longest way to it was spent: the facts from FACT_CHAIN_CYCLES on. */
struct chain {
	float cycles[FACT_RECURRENCE_CYCLES - FACT_CHAIN_CYCLES + 1];
};

#define SPENT(chain, fact) ((chain).cycles[(fact)-FACT_CHAIN_CYCLES])
#define READY(chain) SPENT(chain, FACT_CHAIN_CYCLES)

/* A running sum can be reordered only if each of its values goes into one more step of the same kind, and nowhere else.
 */
struct partial_sum {
	enum { SUM_NONE, SUM_OF_TERMS, SUM_OF_EXTREMES } kind;
	bool is_used;
};

struct value_in_flight {
	struct chain chain;
	struct chain unproven; /* how it was spent, until it has lasted long enough to be a carried one */
	uint64_t identity;     /* the same for copies of one value */
	unsigned began;	       /* the instruction at which its chain waited only for room in the core */
	unsigned made;
	unsigned sum_began; /* the first of the scalar additions that led to it; 0 if none did */
	struct partial_sum partial;
};

struct store {
	uint64_t address;
	const struct step *step;
	unsigned number; /* of the instruction on the path */
	struct value_in_flight value;
};

struct core {
	const struct machine *machine;
	unsigned number;
	struct value_in_flight registers[NO_REGISTER];
	uint64_t from_arrays; /* the registers whose values depend on an element of one */
	struct chain frontier, retired[WINDOW];
	struct store stores[SLOTS];
	struct operands operands;
};

/* NO_REGISTER if the set is empty. */
static unsigned latest_of(const struct core *core, uint64_t set)
{
	unsigned latest = NO_REGISTER;

	for (; set; set &= set - 1) {
		unsigned number = __builtin_ctzll(set);

		if (latest == NO_REGISTER ||
		    READY(core->registers[number].chain) > READY(core->registers[latest].chain))
			latest = number;
	}
	return latest;
}

/* Independent iterations wait for each other too, for room in the core, but no chain of theirs lasts so long. */
static bool is_carried(const struct core *core, const struct step *step, const struct value_in_flight *value)
{
	return core->number - value->began > WINDOW + core->number - step->notes.flow.number;
}

static void spend(const struct core *core, const struct step *step, struct value_in_flight *value, enum loop_fact fact,
		  float cycles)
{
	READY(value->chain) += cycles;
	SPENT(value->unproven, fact) += cycles;
	if (!is_carried(core, step, value))
		return;
	for (enum loop_fact part = FACT_SUM_CYCLES; part <= FACT_RECURRENCE_CYCLES; part++)
		SPENT(value->chain, part) += SPENT(value->unproven, part);
	value->unproven = (struct chain){0};
}

static bool is_from_an_earlier_iteration(const struct store *store, const struct step *load)
{
	return store->step->notes.flow.address != store->address || store->step->address >= load->address;
}

/* Leaves the value in MEMORY_OPERAND. */
static void load(struct core *core, const struct step *step, uint64_t address, float *facts)
{
	const struct store *store = &core->stores[slot_of(address)];
	struct value_in_flight *value = &core->registers[MEMORY_OPERAND];
	unsigned pointer = latest_of(core, step->effect.address_reads);

	*value = pointer == NO_REGISTER ? (struct value_in_flight){.began = core->number} : core->registers[pointer];
	value->identity = address;
	spend(core, step, value, FACT_POINTER_CHAIN_CYCLES, core->machine->load_cycles[0]);
	if (!store->step || store->address != address)
		return;
	struct value_in_flight forwarded = {store->value.chain, store->value.unproven, store->value.identity,
					    store->value.began};
	/* A variable could live in a register, but an array's element has to go through memory. */
	spend(core, step, &forwarded, store->step->notes.flow.moves ? FACT_RECURRENCE_CYCLES : FACT_CHAIN_CYCLES,
	      step->effect.has_vector_register ? 2 * core->machine->load_cycles[0] : core->machine->forwarding_cycles);
	value->identity = store->value.identity;
	if (READY(forwarded.chain) > READY(value->chain))
		*value = forwarded;
	facts[FACT_OVERLAPS] += store->step->notes.flow.moves && core->number - store->number < WINDOW &&
				is_from_an_earlier_iteration(store, step);
}

static enum loop_fact kind_of_link(const struct effect *effect, unsigned input)
{
	if (effect->elements > 1)
		return FACT_VECTOR_CHAIN_CYCLES;
	return input != NO_REGISTER && effect->addends >> input & 1 ? FACT_SUM_CYCLES : FACT_RECURRENCE_CYCLES;
}

/* Those of the registers that have been written since the step last ran. */
static uint64_t renewed(const struct core *core, const struct step *step, uint64_t set)
{
	for (uint64_t left = set; left; left &= left - 1)
		if (core->registers[__builtin_ctzll(left)].made < step->notes.flow.number)
			set &= ~(left & -left);
	return set;
}

static unsigned start_of_sum(const struct core *core, const struct step *step)
{
	const struct effect *effect = &step->effect;
	bool adds = effect->addends && effect->elements <= 1;
	uint64_t terms = effect->only_moves ? effect->reads : adds ? effect->reads & effect->addends : 0;
	unsigned start = adds ? core->number : 0;

	for (terms = renewed(core, step, terms); terms; terms &= terms - 1) {
		unsigned began = core->registers[__builtin_ctzll(terms)].sum_began;

		start = began && (!start || began < start) ? began : start;
	}
	return start;
}

static struct partial_sum next_partial_sum(const struct effect *effect)
{
	return (struct partial_sum){effect->keeps_an_extreme ? SUM_OF_EXTREMES : SUM_OF_TERMS};
}

static void use_partial_sums(struct core *core, const struct effect *effect, float *facts)
{
	for (uint64_t set = effect->only_moves ? 0 : effect->reads; set; set &= set - 1) {
		unsigned number = __builtin_ctzll(set);
		const struct value_in_flight *value = &core->registers[number];

		if (!value->partial.kind)
			continue;
		bool is_misused =
			effect->addends >> number & 1 &&
			(effect->subtrahend >> number & 1 || value->partial.kind != next_partial_sum(effect).kind);
		facts[FACT_PARTIAL_SUM_USES] += value->partial.is_used || is_misused;
		for (struct value_in_flight *copy = core->registers; copy < core->registers + NO_REGISTER; copy++)
			copy->partial.is_used |= copy->identity == value->identity;
	}
}

static struct value_in_flight compute(const struct core *core, const struct step *step)
{
	const struct effect *effect = &step->effect;
	unsigned input = latest_of(core, effect->reads | (uint64_t)effect->loads << MEMORY_OPERAND);
	struct value_in_flight result = {core->retired[core->number % WINDOW], .began = core->number};

	if (input != NO_REGISTER && READY(core->registers[input].chain) > READY(result.chain))
		result = core->registers[input];
	result.identity =
		input != NO_REGISTER && effect->only_moves ? core->registers[input].identity : ~(uint64_t)core->number;
	result.made = core->number;
	result.sum_began = start_of_sum(core, step);
	if (effect->addends && result.sum_began && result.sum_began <= step->notes.flow.number)
		result.partial = next_partial_sum(effect);
	else
		result.partial = input != NO_REGISTER && effect->only_moves ? core->registers[input].partial
									    : (struct partial_sum){SUM_NONE};
	spend(core, step, &result, kind_of_link(effect, input), effect->latency);
	return result;
}

/* A running sum that goes into an array is a recurrence, since each of its values is needed. */
static void store(struct core *core, struct step *step, uint64_t address, struct value_in_flight value, float *facts)
{
	core->stores[slot_of(address)] = (struct store){address, step, core->number, value};
	facts[FACT_STORED_LINKS] += step->notes.flow.moves && is_carried(core, step, &value) &&
				    SPENT(value.chain, FACT_SUM_CYCLES) > step->notes.flow.summed;
	step->notes.flow.summed = SPENT(value.chain, FACT_SUM_CYCLES);
}

static void note_divisor(const struct core *core, struct step *step, float *facts)
{
	uint64_t divisor = core->registers[__builtin_ctzll(step->effect.divisor)].identity;

	if (divisor == step->notes.flow.divisor)
		facts[FACT_SAME_DIVISOR_CYCLES] += divider_cycles(core->machine, &step->effect);
	step->notes.flow.divisor = divisor;
}

static void retire(struct core *core, struct chain chain, float *facts)
{
	if (READY(chain) > READY(core->frontier)) {
		for (size_t i = 0; i < COUNT_OF(chain.cycles); i++)
			facts[FACT_CHAIN_CYCLES + i] += chain.cycles[i] - core->frontier.cycles[i];
		core->frontier = chain;
	}
	core->retired[core->number++ % WINDOW] = core->frontier;
}

/* A counter that began as an element is a counter all the same. */
static bool comes_from_an_array(const struct core *core, const struct step *step)
{
	const struct effect *effect = &step->effect;
	bool counts = effect->sum.bytes && effect->sum.result < MEMORY_OPERAND &&
		      core->registers[effect->sum.result].identity == ~(uint64_t)step->notes.flow.number;

	return effect->reads & ~(counts ? effect->writes : 0) & core->from_arrays ||
	       (effect->loads && step->notes.flow.moves);
}

static void run_step(struct core *core, struct path_block *block, struct step *step, const struct memory_access *access)
{
	const struct effect *effect = &step->effect;
	float *facts = block->finding.facts;

	if (effect->loads)
		load(core, step, access ? access->address : 0, facts);
	if (effect->divisor)
		note_divisor(core, step, facts);
	if (operands_follow(&core->operands, effect, access, block->simulated_runs < FEWEST_RUNS)) {
		facts[FACT_SUBNORMALS]++;
		facts[FACT_SUBNORMAL_CYCLES] += core->machine->subnormal_cycles[effect->arithmetic];
	}
	if (access) {
		step->notes.flow.moves = step->notes.flow.address && step->notes.flow.address != access->address;
		step->notes.flow.address = access->address;
	}
	facts[FACT_INDIRECT_ACCESSES] +=
		access && step->notes.flow.moves && renewed(core, step, effect->address_reads & core->from_arrays);
	core->from_arrays = comes_from_an_array(core, step) ? core->from_arrays | effect->writes
							    : core->from_arrays & ~effect->writes;
	use_partial_sums(core, effect, facts);
	struct value_in_flight result = compute(core, step);
	facts[FACT_SUMMED_TERMS] += effect->addends && result.partial.kind;
	facts[FACT_EXTREME_TERMS] += effect->keeps_an_extreme && result.partial.kind;
	for (uint64_t set = effect->writes; set; set &= set - 1)
		core->registers[__builtin_ctzll(set)] = result;
	if (access && access->flags & ACCESS_STORE)
		store(core, step, access->address, result, facts);
	step->notes.flow.number = core->number;
	retire(core, result.chain, facts);
}

static void forget_registers(struct core *core)
{
	core->from_arrays = 0;
	for (size_t i = 0; i < COUNT_OF(core->registers); i++)
		core->registers[i] = (struct value_in_flight){.identity = ~(core->number + ((i + 1) << 32))};
}

static void scale_up(struct path_block *block)
{
	float *facts = block->finding.facts, runs = block->finding.runs;

	if (!block->simulated_runs)
		return;
	facts[FACT_SAME_DIVISOR_CYCLES] *= runs / block->simulated_runs;
	for (enum loop_fact fact = FACT_CHAIN_CYCLES; fact <= FACT_OVERLAPS; fact++)
		facts[fact] *= runs / block->simulated_runs;
	facts[FACT_SUBNORMALS] *= runs / fminf(block->simulated_runs, FEWEST_RUNS);
	facts[FACT_SUBNORMAL_CYCLES] *= runs / fminf(block->simulated_runs, FEWEST_RUNS);
}

void dataflow_survey(struct path *path, const struct machine *machine, const struct path_start *start)
{
	AUTO_FREE struct core *core = allocate(sizeof(*core));

	core->machine = machine;
	forget_registers(core);
	operands_begin(&core->operands, start);
	ARRAY_FOR_EACH (run, path->runs) {
		const struct memory_access *cursor = run->fetch;

		if (core->number >= INSTRUCTIONS_FOLLOWED)
			break;
		if (!run->block && (run == path->runs.items || run[-1].block)) {
			forget_registers(core);
			operands_forget(&core->operands);
		}
		if (!run->block)
			continue;
		for (struct step *step = run->block->steps; step < run->block->steps + run->block->step_count; step++)
			run_step(core, run->block, step, next_access(run, step, &cursor));
		run->block->simulated_runs++;
	}
	ARRAY_FOR_EACH (block, path->blocks)
		scale_up(*block);
}
