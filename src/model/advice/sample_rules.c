#include "model/advice/sample_rules.h"

#include "model/advice/remedies.h"
#include "model/advice/rule.h"
#include "model/python.h"

#include <math.h>
#include <string.h>

/* Percentages of a row's user time. docs/causes.md has the main ones. */
#define SPINNING 25
#define MISSING 30
#define MOSTLY_MISSING 50
#define MISPREDICTING 30
#define DIVIDING 25
#define SCALAR 30
#define VECTOR 30

#define NARROW 0.6 /* the mean width of vectors to the widest */

static struct advice advise_on_share(const char *kind, const char *cause, const char *what, struct value percent,
				     const char *remedy)
{
	return advise(kind, cause, remedy, "%s %s%% of its time", what, figure_rounded(percent).text);
}

static struct value user_share(struct metric_input in, enum quantity part)
{
	return value_percent(input_value(in, part), input_value(in, Q_USER_TIME), "no user time");
}

struct advice judge_spinning(struct metric_input in)
{
	struct value spin = user_share(in, Q_SPIN_TIME);

	if (tally_sum(in.row, Q_SAMPLES) < LEAST_SAMPLES || !clearly_reaches(spin, SPINNING))
		return (struct advice){0};
	return advise_on_share("spinning", "spinning", "spinning takes", spin,
			       "even out the work that it waits for, or let it sleep instead");
}

static struct advice judge_branches(struct metric_input in)
{
	struct value lost = user_share(in, Q_BRANCH_MISS_TIME);

	if (!clearly_reaches(lost, MISPREDICTING) || user_share(in, Q_L1D_MISS_TIME).number > lost.number)
		return (struct advice){0};
	struct advice advice = advise_on_share("branches", "branch_misses", "mispredicted branches take", lost,
					       "select without a branch, or sort the data");
	advice.gain = input_value(in, Q_BRANCH_MISS_TIME);
	return advice;
}

/* A divide that waits for its operand is both, so the larger figure decides. Scalar code hides some misses. */
static struct advice judge_stalls(struct metric_input in)
{
	struct value miss = user_share(in, Q_L1D_MISS_TIME), divide = user_share(in, Q_DIVIDE_TIME);
	bool missing = clearly_reaches(miss, user_share(in, Q_SCALAR_FLOAT_TIME).number > miss.number ? MOSTLY_MISSING
												      : MISSING);

	if (clearly_reaches(divide, DIVIDING) && !(missing && miss.number > divide.number))
		return advise_on_share("divides", "divides", "divides and square roots take", divide,
				       "move them out of the loop, or multiply by a reciprocal");
	if (missing)
		return advise_on_share(
			"memory", NULL, "waiting for memory takes", miss,
			"visit the data in the order in which it is stored, or in blocks that fit the cache");
	return (struct advice){0};
}

bool is_in_library(const char *module, const char *stem)
{
	size_t length = strlen(stem);

	return !strncmp(module, stem, length) && strspn(module + length, ".-");
}

/* No compiler flag reaches it. */
static bool is_generated(const char *module)
{
	return *module == '[';
}

static struct advice judge_scalar(struct metric_input in, const char *module, const struct build_flags *flags)
{
	struct value scalar = user_share(in, Q_SCALAR_FLOAT_TIME);
	const char *remedy = is_in_library(module, "libm") ? "call it less often, or use a vector maths library"
			     : is_generated(module) ? "a simpler loop over arrays may let the runtime use vectors"
						    : NULL;

	if (!clearly_reaches(scalar, SCALAR) ||
	    tally_sum(in.row, Q_VECTOR_TIME) > tally_sum(in.row, Q_SCALAR_FLOAT_TIME))
		return (struct advice){0};
	struct advice advice =
		advise_on_share("scalar_float", NULL, "scalar floating point takes", scalar,
				remedy ?: "if the loop's steps are independent, or a sum, mark it `omp simd`");
	if (!remedy)
		suggest_simd_flags(&advice, ", and build it with ", flags);
	return advice;
}

/* The C library chooses its own width for each CPU. Samples cannot tell whether more than the usual one would pay. */
static struct advice judge_width(struct metric_input in, const char *module, const struct build_flags *flags)
{
	struct value vector = user_share(in, Q_VECTOR_TIME);
	int widest = in.profile->run.vector_bits;

	if (!clearly_reaches(vector, VECTOR) || is_in_library(module, "libc") || is_generated(module))
		return (struct advice){0};
	double mean_bits = tally_sum(in.row, Q_VECTOR_BIT_TIME) / tally_sum(in.row, Q_VECTOR_TIME);
	if (!(mean_bits > 0 && mean_bits <= NARROW * fmin(widest, USUAL_VECTOR_BITS)))
		return (struct advice){0};

	double bits = exp2(round(log2(mean_bits)));
	AUTO_FREE char *finding = string_format("%.0f-bit vectors, on a CPU with %d, take %s%% of its time", bits,
						widest, figure_rounded(vector).text);
	if (!flags->text)
		return advise("narrow_vectors", "narrow_vectors", "build it for this CPU's widest vectors", "%s",
			      finding);
	return advise_wider_vectors(flags, bits, widest, finding);
}

struct advice judge_samples(struct metric_input in, const char *module, const struct build_flags *flags)
{
	struct advice advice = judge_spinning(in);

	if (tally_sum(in.row, Q_SAMPLES) < LEAST_SAMPLES)
		return (struct advice){0};
	if (module_is_cpython(module)) /* whose speed is the script's to change */
		return advice;
	if (!advice.kind && build_optimisation(flags) == OPTIMISATION_NONE)
		advice = advise_optimising(flags);
	if (!advice.kind)
		advice = judge_branches(in);
	if (!advice.kind)
		advice = judge_stalls(in);
	if (!advice.kind)
		advice = judge_scalar(in, module, flags);
	if (!advice.kind)
		advice = judge_width(in, module, flags);
	return advice;
}
