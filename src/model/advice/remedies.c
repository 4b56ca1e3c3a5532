#include "model/advice/remedies.h"

#include "model/advice/rule.h"

#include <string.h>

static void append(char *text, size_t size, const char *first, const char *second)
{
	size_t length = strlen(text);

	snprintf(text + length, size - length, "%s%s", first, second);
}

void suggest_flags(struct advice *advice, const char *lead, const struct build_flags *flags, const char *wanted)
{
	AUTO_FREE char *words = string_copy(wanted);

	for (char *rest = words, *flag; (flag = strsep(&rest, " "));)
		if (build_lacks(flags, flag)) {
			append(advice->remedy, sizeof(advice->remedy), lead, flag);
			lead = " ";
		}
}

void extend_remedy(struct advice *advice, const char *text)
{
	append(advice->remedy, sizeof(advice->remedy), text, "");
}

void suggest_simd_flags(struct advice *advice, const char *lead, const struct build_flags *flags)
{
	if (!build_has(flags, "-fopenmp-simd") && !build_lacks(flags, "-fopenmp-simd"))
		extend_remedy(advice, " (which needs -fopenmp-simd or -fopenmp)");
	suggest_flags(advice, lead, flags, "-O3 -march=native -fopenmp-simd");
}

void suggest_vector_maths_flags(struct advice *advice, const struct build_flags *flags)
{
	const char *needed = flags->compiler == COMPILER_CLANG ? "-ffast-math -fveclib=libmvec" : "-ffast-math";

	if (flags->text && !flags->from_code) {
		AUTO_FREE char *wanted = string_format("-O3 -march=native %s", needed);

		suggest_flags(advice, ", which the compiler calls with ", flags, wanted);
		return;
	}
	extend_remedy(advice, ", which the compiler calls only with ");
	extend_remedy(advice, needed);
	if (!flags->compiler)
		extend_remedy(advice, " (and Clang with -fveclib=libmvec)");
	suggest_flags(advice, ", and best with ", flags, "-march=native");
}

static void tell_flags(struct advice *advice, const struct build_flags *flags)
{
	if (flags->text && !flags->from_code)
		append(advice->finding, sizeof(advice->finding), ", built with ", flags->text);
}

struct advice advise_wider_vectors(const struct build_flags *flags, double bits, int widest, const char *finding)
{
	struct advice advice = advise("narrow_vectors", "narrow_vectors", "", "%s", finding);

	if (bits < USUAL_VECTOR_BITS)
		suggest_flags(&advice, "build it with ", flags, "-march=native");
	else if (widest > USUAL_VECTOR_BITS && (flags->from_code || build_lacks(flags, "-mprefer-vector-width=512")))
		snprintf(advice.remedy, sizeof(advice.remedy), "build it for AVX-512, with -mprefer-vector-width=512");
	tell_flags(&advice, flags);
	return *advice.remedy ? advice : (struct advice){0};
}

struct advice advise_optimising(const struct build_flags *flags)
{
	struct advice advice = advise("unoptimised", "unoptimised", "", "%s",
				      build_optimisation(flags) == OPTIMISATION_NONE
					      ? "its code is not optimised, and keeps every variable in memory"
					      : "its code is scalar, and too lightly optimised to be vectorised");

	tell_flags(&advice, flags);
	suggest_flags(&advice, "build it with ", flags, "-O3 -march=native");
	return advice;
}

struct advice advise_enabling_vectors(const struct build_flags *flags)
{
	AUTO_FREE char *obstacle = build_flag_against_vectors(flags);

	if (!obstacle)
		return build_is_too_light_for_vectors(flags) ? advise_optimising(flags) : (struct advice){0};
	struct advice advice = advise("unoptimised", "unoptimised", "build it without ", "its code is scalar");

	tell_flags(&advice, flags);
	extend_remedy(&advice, obstacle);
	suggest_flags(&advice, ", and with ", flags, "-O3 -march=native");
	return advice;
}
