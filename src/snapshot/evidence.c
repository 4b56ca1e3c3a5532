#include "snapshot/evidence.h"

#include "base/text.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

/* As much as a process can address. */
#define WIDEST_STRIDE 0x1p47

json_t *loop_evidence_json(const struct loop_evidence *evidence)
{
	if (!(evidence->weight > 0))
		return NULL;
	json_t *facts = json_object();
	for (enum loop_fact fact = 0; fact < FACT_COUNT; fact++)
		if (evidence->facts[fact] > 0)
			json_object_set_new(facts, loop_fact_key(fact), json_real(evidence->facts[fact]));
	return json_pack("{sf sf so sI so* ss* ss* ss*}", "weight", evidence->weight, "traces", evidence->traces,
			 "facts", facts, "wasteful_stride", (json_int_t)evidence->stride, "branch",
			 evidence->branch ? json_sprintf("0x%" PRIx64, evidence->branch) : NULL, "branch_line",
			 evidence->branch_line, "variable", evidence->variable, "callee", evidence->callee);
}

void loop_evidence_read(struct node node, struct loop_evidence *into)
{
	if (!node.json)
		return;
	struct node facts = node_member(&node, "facts"), branch = node_member(&node, "branch");
	struct loop_evidence evidence = {
		.weight = node_positive_or_zero(node_member(&node, "weight"), LARGEST_NUMBER),
		.traces = node_positive_or_zero(node_member(&node, "traces"), LARGEST_NUMBER),
		.stride =
			(int64_t)fmax(-WIDEST_STRIDE,
				      fmin(WIDEST_STRIDE, node_number_or_zero(node_member(&node, "wasteful_stride")))),
		.branch = branch.json ? node_hexadecimal(branch) : 0,
		.branch_line = (char *)node_text_or(node_member(&node, "branch_line"), NULL),
		.variable = (char *)node_text_or(node_member(&node, "variable"), NULL),
		.callee = (char *)node_text_or(node_member(&node, "callee"), NULL),
	};

	for (enum loop_fact fact = 0; fact < FACT_COUNT; fact++)
		evidence.facts[fact] = node_positive_or_zero(node_member(&facts, loop_fact_key(fact)), LARGEST_NUMBER);
	loop_evidence_merge(into, &evidence);
}

json_t *build_flags_json(const struct build_flags *flags)
{
	return flags->text ? json_pack("{ss sb ss*}", "text", flags->text, "from_code", flags->from_code, "compiler",
				       compiler_key(flags->compiler))
			   : NULL;
}

void build_flags_read(struct node node, struct build_flags *flags)
{
	if (!node.json)
		return;
	text_replace(&flags->text, node_text(node_member(&node, "text")));
	flags->from_code = node_truth(node_member(&node, "from_code"));
	const char *key = node_text_or(node_member(&node, "compiler"), "");
	for (enum compiler compiler = COMPILER_UNKNOWN + 1; compiler < COMPILER_COUNT; compiler++)
		if (!strcmp(key, compiler_key(compiler)))
			flags->compiler = compiler;
}
