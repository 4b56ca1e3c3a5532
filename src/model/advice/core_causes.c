/* Why a loop's instructions take longer than they need, with its data at hand. */
#include "model/advice/iteration.h"
#include "model/advice/remedies.h"
#include "model/advice/rule.h"

#include <math.h>

/* How much of the width a vectorised loop gains. */
#define VECTOR_EFFICIENCY 0.8
#define MOST_LANES 8
/* Fewer would all be left to a vector loop's remainder. */
#define FEWEST_ELEMENTS 16
/* To set up a vector sum, and to add its lanes at the end. */
#define REDUCTION_CYCLES 10
/* So few of something in an iteration is a rare path. */
#define NEGLIGIBLE 0.1
/* Another thread on the core can make every instruction so much slower. More is some other cause's. */
#define MOST_SLOWNESS 2
/* A result takes so many times as long as the divider needs to take the next operands. */
#define DIVIDE_LATENCY 3
#define DIVIDER_LEFT_BY_FLOATS 0.3
/* A chain no longer than this is a counter's. */
#define COUNTER_CYCLES 1.5

static double lanes_of(const struct iteration *it)
{
	double accesses = it->facts[FACT_UNIT_ACCESSES];
	double bytes = accesses > 0 ? fmin(sizeof(double), it->facts[FACT_UNIT_BYTES] / accesses) : sizeof(double);

	return fmax(1, VECTOR_EFFICIENCY * fmin(MOST_LANES, fmin(it->widest_bits, USUAL_VECTOR_BITS) / (8 * bytes)));
}

/* For a loop whose instructions would then need so many cycles. It must still fetch its data. */
static struct suspect saving_in_core(const struct iteration *it, struct advice advice, double repaired)
{
	const double *facts = it->facts;
	double running = it->cycles - it->branches - fmin(it->unexplained, facts[FACT_SUBNORMAL_CYCLES]);
	double slowness = running / it->core;
	/* With its data at hand, whatever else slows it is likely to come with each instruction. */
	if (facts[FACT_FOOTPRINT] > facts[FACT_L2_BYTES] || slowness > MOST_SLOWNESS * MOST_SLOWNESS)
		slowness = fmin(slowness, MOST_SLOWNESS);
	double bytes = facts[FACT_SCATTERED_ACCESSES] > NEGLIGIBLE
			       ? it->lines * LINE_BYTES
			       : fmin(it->lines * LINE_BYTES, facts[FACT_UNIT_BYTES]);

	return suspect_saving(
		it, advice,
		fmin((it->core - repaired) * slowness, running - transfer_cycles(it, bytes, facts[FACT_FOOTPRINT])));
}

static bool is_scalar(const struct iteration *it)
{
	return it->facts[FACT_VECTOR_INSTRUCTIONS] < NEGLIGIBLE * it->facts[FACT_INSTRUCTIONS] &&
	       it->facts[FACT_VECTOR_FLOATS] < NEGLIGIBLE;
}

static double recurrence_cycles(const struct iteration *it)
{
	const double *facts = it->facts;
	bool needs_each_sum = facts[FACT_PARTIAL_SUM_USES] + facts[FACT_OVERLAPS] > NEGLIGIBLE;
	double other = facts[FACT_RECURRENCE_CYCLES] + facts[FACT_POINTER_CHAIN_CYCLES];

	/* Short passes overlap in the core, which hides what their chains are made of. */
	if (facts[FACT_STORED_LINKS] > NEGLIGIBLE)
		return facts[FACT_CHAIN_CYCLES];
	return needs_each_sum || other > facts[FACT_SUM_CYCLES] / 2 ? other + facts[FACT_SUM_CYCLES] : 0;
}

/* Apart from any sum, and from how it branches. A pass's first accesses move with the loop around it. */
static bool suits_vectors(const struct iteration *it)
{
	const double *facts = it->facts;
	double accesses = facts[FACT_UNIT_ACCESSES];
	double elements = it->trips * fmax(1, facts[FACT_UNIT_BYTES] / accesses / sizeof(double));
	double irregular =
		fmax(0, facts[FACT_SCATTERED_ACCESSES] + facts[FACT_INDIRECT_ACCESSES] - 2 * accesses / it->trips);
	double own_overlaps = fmin(facts[FACT_OVERLAPS], facts[FACT_UNIT_STORES]);

	return it->loop->innermost && accesses > NEGLIGIBLE && elements >= FEWEST_ELEMENTS &&
	       irregular + facts[FACT_CALLS] + own_overlaps + facts[FACT_PARTIAL_SUM_USES] < NEGLIGIBLE &&
	       recurrence_cycles(it) < COUNTER_CYCLES && facts[FACT_INTEGER_DIVIDER_CYCLES] < NEGLIGIBLE;
}

static bool has_a_sum(const struct iteration *it)
{
	return it->facts[FACT_SUMMED_TERMS] > NEGLIGIBLE || it->facts[FACT_SUM_CYCLES] >= COUNTER_CYCLES;
}

/* A branch goes with each square root, to a call that would set errno. */
static bool checks_its_roots(const struct iteration *it)
{
	double roots = it->facts[FACT_SCALAR_ROOTS];

	return roots > NEGLIGIBLE && it->facts[FACT_INNER_BRANCHES] > (1 - NEGLIGIBLE) * roots &&
	       !build_has(&it->loop->flags, "-fno-math-errno");
}

/* No pragma vectorises a loop that may set errno, and a sum needs its clause, or it comes out wrong. */
static void suggest_vectors(struct advice *advice, const struct iteration *it)
{
	bool needs_a_pragma = has_a_sum(it) || !checks_its_roots(it);

	if (checks_its_roots(it))
		extend_remedy(advice, needs_a_pragma ? "-fno-math-errno, " : "-fno-math-errno");
	if (needs_a_pragma) {
		extend_remedy(advice, has_a_sum(it) ? "`omp simd reduction`" : "`omp simd`");
		suggest_simd_flags(advice, " and ", &it->loop->flags);
	} else {
		suggest_flags(advice, " ", &it->loop->flags, "-O3 -march=native");
	}
}

struct suspect blame_branches(const struct iteration *it)
{
	const struct loop_evidence *evidence = &it->loop->evidence;
	bool is_exit = it->facts[FACT_WORST_IS_EXIT] > 0.5, is_call = it->facts[FACT_WORST_IS_CALL] > 0.5;
	AUTO_FREE char *where =
		evidence->branch_line ? string_format(" at %s", evidence->branch_line) : string_copy("");
	struct advice advice =
		advise("branches", "branch_misses",
		       is_exit	 ? "give its passes one length, or sort them by length"
		       : is_call ? "sort the data by the function that it calls"
				 : "select without a branch, or sort the data",
		       "%s%s is mispredicted ~%.0f%% of the time%s",
		       is_exit		       ? "the exit branch"
		       : is_call	       ? "the target of the call"
		       : evidence->branch_line ? "the branch"
					       : "a branch",
		       where, 100 * it->facts[FACT_WORST_MISS_RATE], evidence->branch_line ? " in this loop" : "");
	struct suspect suspect = evidence->branch ? suspect_saving(it, advice, it->branches) : (struct suspect){0};

	/* Samples put most of the loss down to the functions that it calls. */
	if (is_call)
		suspect.advice.gain = value_scale(suspect.advice.gain, 1 / it->own_share);
	return suspect;
}

static struct suspect blame_subnormals(const struct iteration *it)
{
	struct advice advice =
		advise("denormals", "denormals", "flush them to zero, by setting FTZ and DAZ in each thread's MXCSR",
		       "~%.2g operations an iteration have a subnormal operand, which costs this CPU ~%.0f cycles each",
		       it->facts[FACT_SUBNORMALS], it->facts[FACT_SUBNORMAL_CYCLES] / it->facts[FACT_SUBNORMALS]);

	suggest_flags(&advice, " or linking with ", &it->loop->flags, "-ffast-math");
	return suspect_saving(it, advice, fmin(it->unexplained, MOST_SLOWNESS * it->facts[FACT_SUBNORMAL_CYCLES]));
}

/* Each access to a variable brings about one more instruction with it. */
static struct suspect blame_build(const struct iteration *it)
{
	const double *facts = it->facts;
	double needed = 1 - fmin(1 - NEGLIGIBLE, 2 * facts[FACT_FRAME_ACCESSES] / facts[FACT_INSTRUCTIONS]);
	double chain = facts[FACT_SUM_CYCLES] + facts[FACT_RECURRENCE_CYCLES] + facts[FACT_VECTOR_CHAIN_CYCLES];
	double repaired = fmax(fmax(needed * facts[FACT_ISSUE_CYCLES], chain), facts[FACT_DIVIDER_CYCLES]);
	bool vectorises =
		suits_vectors(it) && facts[FACT_BRANCHES] < 1 + NEGLIGIBLE && facts[FACT_SUM_CYCLES] < COUNTER_CYCLES;
	struct suspect suspect = saving_in_core(it, advise_optimising(&it->loop->flags),
						vectorises ? repaired / lanes_of(it) : repaired);

	/* Nothing else about such code is worth knowing yet. */
	if (suspect.cycles < LEAST_LOSS * it->cycles)
		return (struct suspect){advise_optimising(&it->loop->flags), LEAST_LOSS * it->cycles};
	return suspect;
}

/* The cycles of a recurrence that go to dividing by the same number. */
static double hoistable_chain(const struct iteration *it)
{
	return fmin(it->facts[FACT_RECURRENCE_CYCLES], DIVIDE_LATENCY * it->facts[FACT_SAME_DIVISOR_CYCLES]);
}

/* A vector holds twice as many floats, and each division is shorter. A sum that is kept in order would then bound it.
 */
static struct suspect blame_precision(const struct iteration *it, struct advice advice)
{
	const double *facts = it->facts;
	double divider = facts[FACT_DIVIDER_CYCLES] - facts[FACT_DOUBLES_DIVIDER_CYCLES] * (1 - DIVIDER_LEFT_BY_FLOATS);
	bool sum_binds = facts[FACT_SUM_CYCLES] > divider && !recurrence_cycles(it);

	snprintf(advice.remedy, sizeof(advice.remedy), "divide less often, or in single precision%s",
		 sum_binds ? ", and let its sum be reordered with " : "");
	if (sum_binds)
		suggest_vectors(&advice, it);
	return saving_in_core(it, advice,
			      fmax(fmax(facts[FACT_ISSUE_CYCLES], divider), sum_binds ? 0 : facts[FACT_CHAIN_CYCLES]));
}

static struct suspect blame_divider(const struct iteration *it)
{
	const double *facts = it->facts;
	double divider = facts[FACT_DIVIDER_CYCLES], same = facts[FACT_SAME_DIVISOR_CYCLES];
	bool can_hoist = 2 * same >= divider, can_vectorise = is_scalar(it) && suits_vectors(it);
	bool is_integer = 2 * facts[FACT_INTEGER_DIVIDER_CYCLES] > divider;
	double cycles = fmax(divider, hoistable_chain(it));
	double share = it->own_share * fmin(1, cycles / it->core * fmin(1, MOST_SLOWNESS * it->core / it->cycles));
	struct advice advice = advise(
		"divides", "divides",
		can_hoist && is_integer ? "its divisor is fixed, so make that a constant, or multiply by a reciprocal"
		: can_hoist		? "its divisor is fixed, so multiply by a reciprocal"
		: can_vectorise		? "divide less often, or vectorise it with "
					: "divide less often, or in lower precision",
		"%s take ~%.0f%% of its time", is_integer ? "integer divides" : "divides and square roots",
		100 * share);

	if (can_hoist)
		return saving_in_core(
			it, advice,
			fmax(fmax(facts[FACT_ISSUE_CYCLES], divider - same),
			     facts[FACT_CHAIN_CYCLES] - hoistable_chain(it) * (1 - 1.0 / DIVIDE_LATENCY)));
	if (2 * facts[FACT_DOUBLES_DIVIDER_CYCLES] > divider)
		return blame_precision(it, advice);
	if (!can_vectorise)
		return (struct suspect){advice, fmin(divider, it->core) - facts[FACT_ISSUE_CYCLES]};
	suggest_vectors(&advice, it);
	/* Many dividers are only half as wide as the registers. */
	return saving_in_core(it, advice, it->core / fmax(1, lanes_of(it) * VECTOR_EFFICIENCY));
}

static struct suspect blame_recurrence(const struct iteration *it)
{
	double chain = fmin(it->core, it->facts[FACT_CHAIN_CYCLES]);
	double otherwise = fmax(it->facts[FACT_ISSUE_CYCLES], it->facts[FACT_DIVIDER_CYCLES]);

	if (2 * otherwise > it->facts[FACT_CHAIN_CYCLES] || 2 * chain < it->cycles)
		return (struct suspect){0};
	return (struct suspect){
		advise(it->facts[FACT_SCALAR_FLOATS] > NEGLIGIBLE ? "scalar_float" : "dependencies", "dependency_chain",
		       "shorten the chain, or work on several independent ones side by side",
		       "each iteration waits ~%.0f cycles for the one before, in a true recurrence", chain),
		chain - fmax(otherwise, COUNTER_CYCLES)};
}

/* The core overlaps the sums of short passes, but still adds their terms one by one. */
static bool is_a_short_sum(const struct iteration *it)
{
	const double *facts = it->facts;

	return facts[FACT_SUMMED_TERMS] > 1 - 2 * NEGLIGIBLE && facts[FACT_UNIT_STORES] < NEGLIGIBLE &&
	       facts[FACT_BRANCHES] < 1 + NEGLIGIBLE && suits_vectors(it);
}

static struct suspect blame_sum(const struct iteration *it)
{
	const double *facts = it->facts;
	const struct build_flags *flags = &it->loop->flags;
	double others = fmax(facts[FACT_ISSUE_CYCLES], facts[FACT_DIVIDER_CYCLES]), lanes = lanes_of(it);
	bool waits = facts[FACT_SUM_CYCLES] >= COUNTER_CYCLES;
	bool vectorises = (is_scalar(it) || !waits) && suits_vectors(it) && facts[FACT_BRANCHES] < 1 + NEGLIGIBLE;
	bool is_extreme = 2 * facts[FACT_EXTREME_TERMS] > facts[FACT_SUMMED_TERMS];
	/* What a path that was not traced does is not known. */
	bool has_other_paths =
		facts[FACT_INNER_BRANCHES] - checks_its_roots(it) * facts[FACT_SCALAR_ROOTS] > NEGLIGIBLE;
	struct advice advice =
		advise("scalar_float", "dependency_chain",
		       has_other_paths ? "if nothing else passes between iterations, let it be reordered, with "
				       : "let it be reordered, with ",
		       "a %s makes each iteration wait ~%.0f cycles for the one before",
		       is_extreme ? "minimum or maximum" : "sum", fmin(it->core, facts[FACT_CHAIN_CYCLES]));

	if (!waits)
		snprintf(advice.finding, sizeof(advice.finding), "%s",
			 is_extreme ? "a minimum or maximum must be sought in order, one element at a time"
				    : "a sum must be added in order, one term at a time");
	bool has_finite = build_has(flags, "-ffinite-math-only"), has_no_signs = build_has(flags, "-fno-signed-zeros");

	/* Clang keeps the order of comparisons that might meet a NaN, whatever a pragma says. */
	if (is_extreme && flags->compiler == COMPILER_CLANG && !(has_finite && has_no_signs)) {
		snprintf(advice.remedy, sizeof(advice.remedy), "if it meets no NaN or infinity, build it with%s%s",
			 has_finite ? "" : " -ffinite-math-only", has_no_signs ? "" : " -fno-signed-zeros");
		suggest_flags(&advice, " ", flags, "-O3 -march=native");
	} else {
		suggest_vectors(&advice, it);
	}
	return saving_in_core(it, advice,
			      fmax(it->core / lanes, vectorises ? 0 : others) + REDUCTION_CYCLES / it->trips);
}

static struct advice advise_on_aliasing(const struct iteration *it)
{
	struct advice advice =
		advise(it->facts[FACT_SCALAR_FLOATS] < NEGLIGIBLE ? "scalar_integer" : "scalar_float", "aliasing",
		       "declare its pointers `restrict`, or mark it `omp simd`",
		       "it is scalar, though its strides are unit and its arrays were not seen to overlap");

	suggest_simd_flags(&advice, ", and build it with ", &it->loop->flags);
	return advice;
}

/* Vectors compute both sides of a branch, which GCC will not do while either might raise an exception. */
static struct advice advise_on_inner_branches(const struct iteration *it)
{
	const struct build_flags *flags = &it->loop->flags;
	struct advice advice = {0};

	if (checks_its_roots(it)) {
		advice = advise("scalar_float", "unoptimised", "vectorise it with ",
				"it is scalar, and has a branch for each square root, as setting errno needs");
		suggest_vectors(&advice, it);
	} else if (it->facts[FACT_SCALAR_FLOATS] > NEGLIGIBLE && flags->compiler &&
		   build_lacks(flags, "-fno-trapping-math")) {
		advice = advise("scalar_float", "unoptimised", "if the branch only chooses between values, ",
				"it is scalar, with unit strides and a branch around floating-point arithmetic");
		suggest_flags(&advice, "build it with ", flags, "-O3 -march=native -fno-trapping-math");
	}
	return advice;
}

static struct suspect blame_scalar_code(const struct iteration *it)
{
	const double *facts = it->facts;
	double exits = facts[FACT_BRANCHES] - facts[FACT_INNER_BRANCHES];

	if (!suits_vectors(it) || exits > 1 + NEGLIGIBLE || facts[FACT_UNIT_STORES] < NEGLIGIBLE ||
	    *it->loop->module == '[')
		return (struct suspect){0};
	bool branches = facts[FACT_BRANCHES] > 1 + NEGLIGIBLE;
	struct advice advice = branches ? advise_on_inner_branches(it) : advise_enabling_vectors(&it->loop->flags);

	if (!advice.kind && !branches)
		advice = advise_on_aliasing(it);
	return advice.kind ? saving_in_core(it, advice, it->core / lanes_of(it)) : (struct suspect){0};
}

/* The widest vectors of all pay only where arithmetic is what holds the loop. */
static struct suspect blame_width(const struct iteration *it)
{
	const double *facts = it->facts;
	double bits = exp2(round(log2(facts[FACT_VECTOR_BITS] / facts[FACT_VECTOR_INSTRUCTIONS])));
	double wider = bits < USUAL_VECTOR_BITS ? fmin(it->widest_bits, USUAL_VECTOR_BITS) : it->widest_bits;
	AUTO_FREE char *finding = string_format("it has %.0f-bit vectors, on a CPU with %d", bits, it->widest_bits);

	if (wider <= bits || !suits_vectors(it) || facts[FACT_SCALAR_FLOATS] > facts[FACT_VECTOR_FLOATS] ||
	    (wider > USUAL_VECTOR_BITS && facts[FACT_MULTIPLIER_CYCLES] < VECTOR_EFFICIENCY * it->cycles))
		return (struct suspect){0};
	return saving_in_core(it, advise_wider_vectors(&it->loop->flags, bits, it->widest_bits, finding),
			      it->core * bits / wider);
}

/* Of what its instructions wait for, only the longest counts. */
static struct suspect blame_instructions(const struct iteration *it)
{
	const double *facts = it->facts;

	if (build_optimisation(&it->loop->flags) == OPTIMISATION_NONE)
		return blame_build(it);
	/* The model leaves out what it calls, which may run during those waits. */
	if (facts[FACT_CALLS] > NEGLIGIBLE && !value_known(it->measured))
		return (struct suspect){0};
	if (facts[FACT_DIVIDER_CYCLES] > VECTOR_EFFICIENCY * it->core || 2 * hoistable_chain(it) > it->core)
		return blame_divider(it);
	if (recurrence_cycles(it) >= COUNTER_CYCLES)
		return blame_recurrence(it);
	if (facts[FACT_SUM_CYCLES] >= COUNTER_CYCLES || is_a_short_sum(it))
		return blame_sum(it);
	return is_scalar(it) ? blame_scalar_code(it) : blame_width(it);
}

static struct suspect costlier(struct suspect a, struct suspect b)
{
	return b.advice.kind && (!a.advice.kind || b.cycles > a.cycles) ? b : a;
}

struct suspect judge_core(const struct iteration *it)
{
	struct suspect suspect = costlier(blame_instructions(it), blame_branches(it));

	return it->facts[FACT_SUBNORMAL_CYCLES] > 0 ? costlier(suspect, blame_subnormals(it)) : suspect;
}
