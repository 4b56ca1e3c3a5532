#include "model/loop_evidence.h"

#include "base/text.h"

#include <stdlib.h>

const char *loop_fact_key(enum loop_fact fact)
{
	static const char *const keys[FACT_COUNT] = {
		[FACT_INSTRUCTIONS] = "instructions",
		[FACT_BRANCHES] = "branches",
		[FACT_INNER_BRANCHES] = "inner_branches",
		[FACT_CALLS] = "calls",
		[FACT_MATH_CALLS] = "math_calls",
		[FACT_FRAME_ACCESSES] = "frame_accesses",
		[FACT_SCALAR_FLOATS] = "scalar_floats",
		[FACT_SCALAR_ROOTS] = "scalar_roots",
		[FACT_VECTOR_INSTRUCTIONS] = "vector_instructions",
		[FACT_VECTOR_BITS] = "vector_bits",
		[FACT_VECTOR_FLOATS] = "vector_floats",
		[FACT_ISSUE_CYCLES] = "issue_cycles",
		[FACT_ORDERING_CYCLES] = "ordering_cycles",
		[FACT_MULTIPLIER_CYCLES] = "multiplier_cycles",
		[FACT_DIVIDER_CYCLES] = "divider_cycles",
		[FACT_SAME_DIVISOR_CYCLES] = "same_divisor_cycles",
		[FACT_INTEGER_DIVIDER_CYCLES] = "integer_divider_cycles",
		[FACT_DOUBLES_DIVIDER_CYCLES] = "doubles_divider_cycles",
		[FACT_CHAIN_CYCLES] = "chain_cycles",
		[FACT_SUM_CYCLES] = "sum_cycles",
		[FACT_VECTOR_CHAIN_CYCLES] = "vector_chain_cycles",
		[FACT_POINTER_CHAIN_CYCLES] = "pointer_chain_cycles",
		[FACT_RECURRENCE_CYCLES] = "recurrence_cycles",
		[FACT_SUMMED_TERMS] = "summed_terms",
		[FACT_EXTREME_TERMS] = "extreme_terms",
		[FACT_PARTIAL_SUM_USES] = "partial_sum_uses",
		[FACT_STORED_LINKS] = "stored_links",
		[FACT_INDIRECT_ACCESSES] = "indirect_accesses",
		[FACT_OVERLAPS] = "overlaps",
		[FACT_MISPREDICTIONS] = "mispredictions",
		[FACT_MISPREDICTION_CYCLES] = "misprediction_cycles",
		[FACT_SUBNORMALS] = "subnormals",
		[FACT_SUBNORMAL_CYCLES] = "subnormal_cycles",
		[FACT_FALSELY_SHARED_STORES] = "falsely_shared_stores",
		[FACT_TRULY_SHARED_STORES] = "truly_shared_stores",
		[FACT_CONTESTED_STORES] = "contested_stores",
		[FACT_UNIT_ACCESSES] = "unit_accesses",
		[FACT_UNIT_BYTES] = "unit_bytes",
		[FACT_UNIT_STORES] = "unit_stores",
		[FACT_ONWARD_BYTES] = "onward_bytes",
		[FACT_REWOUND_BYTES] = "rewound_bytes",
		[FACT_SCATTERED_ACCESSES] = "scattered_accesses",
		[FACT_STREAMED_LINES] = "streamed_lines",
		[FACT_STRIDED_LINES] = "strided_lines",
		[FACT_RANDOM_LINES] = "random_lines",
		[FACT_FRESH_LINES] = "fresh_lines",
		[FACT_CONFLICT_LINES] = "conflict_lines",
		[FACT_USED_BYTES] = "used_bytes",
		[FACT_STRIDED_USED_BYTES] = "strided_used_bytes",
		[FACT_FOOTPRINT] = "footprint",
		[FACT_THREAD_FOOTPRINT] = "thread_footprint",
		[FACT_L2_BYTES] = "l2_bytes",
		[FACT_LAST_LEVEL_BYTES] = "last_level_bytes",
		[FACT_ITERATIONS_PER_TRACE] = "iterations_per_trace",
		[FACT_WORST_MISS_RATE] = "worst_miss_rate",
		[FACT_WORST_IS_EXIT] = "worst_is_exit",
		[FACT_WORST_IS_CALL] = "worst_is_call",
	};

	return keys[fact];
}

void loop_evidence_deinit(struct loop_evidence *evidence)
{
	free(evidence->branch_line);
	free(evidence->variable);
	free(evidence->callee);
}

static void take_names(struct loop_evidence *into, const struct loop_evidence *from)
{
	if (from->branch != into->branch)
		text_replace(&into->branch_line, NULL);
	into->traces = from->traces;
	into->stride = from->stride;
	into->branch = from->branch;
	if (from->variable)
		text_replace(&into->variable, from->variable);
	if (from->callee)
		text_replace(&into->callee, from->callee);
}

void loop_evidence_merge(struct loop_evidence *into, const struct loop_evidence *from)
{
	if (!(from->weight > 0))
		return;
	into->weight += from->weight;
	double share = from->weight / into->weight; /* exactly 1 at first, so a snapshot reads back as written */
	for (enum loop_fact fact = 0; fact < FACT_COUNT; fact++)
		into->facts[fact] += (from->facts[fact] - into->facts[fact]) * share;
	if (from->traces >= into->traces)
		take_names(into, from);
	if (from->branch == into->branch && from->branch_line)
		text_replace(&into->branch_line, from->branch_line);
}
