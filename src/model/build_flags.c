#include "model/build_flags.h"

#include "base/memory.h"
#include "base/text.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>

/* Patterns are those of the shell's extglob. GCC records -march=native as a name and a hundred other flags. */
static const char bearing_on_speed[] =
	"-@(march=*|mavx?(2|512f)|mprefer-vector-width=*|f?(no-)@(fast-math|math-errno|trapping-math|"
	"finite-math-only|signed-zeros|associative-math|unsafe-math-optimizations|?(tree-)?(loop-)vectorize)|"
	"fopenmp?(-simd|=*)|fveclib=*)";
static const char without_avx[] = "-march=@(x86-64?(-v2)|k8*|opteron*|nocona|core2|corei7|nehalem|westmere|amdfam10)";

static bool matches(const char *pattern, const char *flag)
{
	return !fnmatch(pattern, flag, FNM_EXTMATCH);
}

const char *compiler_key(enum compiler compiler)
{
	static const char *const keys[COMPILER_COUNT] = {
		[COMPILER_GCC] = "gcc", [COMPILER_GFORTRAN] = "gfortran", [COMPILER_CLANG] = "clang"};

	return keys[compiler];
}

static enum compiler compiler_of(const char *command_line)
{
	return matches("GNU Fortran*", command_line)	   ? COMPILER_GFORTRAN
	       : matches("GNU @(C|GIMPLE)*", command_line) ? COMPILER_GCC
	       : matches("*clang version*", command_line)  ? COMPILER_CLANG
							   : COMPILER_UNKNOWN;
}

struct build_flags build_flags_recorded(const char *command_line)
{
	AUTO_FREE char *words = string_copy(command_line);
	struct text_buffer text;
	FILE *stream = text_buffer_open(&text);
	const char *level = "-O0";
	bool has_flags = false, has_avx = false;

	for (char *rest = words, *word; (word = strsep(&rest, " "));) {
		has_flags |= *word == '-';
		level = matches("-O*", word) ? word : level;
		has_avx |= matches("-march=*", word) && !matches(without_avx, word);
		if (matches(bearing_on_speed, word) && !(has_avx && matches("-mavx*", word)))
			fprintf(stream, " %s", word);
	}
	AUTO_FREE char *kept = text_buffer_close(&text);
	AUTO_FREE char *all = string_format("%s%s", level, kept);
	return (struct build_flags){has_flags ? text_clean(all) : NULL, .compiler = compiler_of(command_line)};
}

struct build_flags build_flags_from_code(bool is_optimised, bool may_have_avx)
{
	return (struct build_flags){string_copy(!is_optimised  ? (may_have_avx ? "-O0 -mavx" : "-O0")
						: may_have_avx ? "-mavx"
							       : ""),
				    true};
}

void build_flags_merge(struct build_flags *into, const struct build_flags *from)
{
	if (into->text || !from->text)
		return;
	*into = (struct build_flags){string_copy(from->text), from->from_code, from->compiler};
}

/* The last flag that matches, since that is the one that counts. To free; NULL if there is none. */
static char *last_of(const struct build_flags *flags, const char *pattern)
{
	AUTO_FREE char *words = string_copy(flags->text ?: "");
	const char *last = NULL;

	for (char *rest = words, *word; (word = strsep(&rest, " "));)
		last = matches(pattern, word) ? word : last;
	return last ? string_copy(last) : NULL;
}

static bool has(const struct build_flags *flags, const char *pattern)
{
	AUTO_FREE char *flag = last_of(flags, pattern);

	return flag;
}

enum optimisation build_optimisation(const struct build_flags *flags)
{
	AUTO_FREE char *level = last_of(flags, "-O*");

	return !level			       ? OPTIMISATION_UNKNOWN
	       : matches("-O0", level)	       ? OPTIMISATION_NONE
	       : matches("-O?([1gsz])", level) ? OPTIMISATION_LIGHT
	       : matches("-O2", level)	       ? OPTIMISATION_USUAL
					       : OPTIMISATION_FULL;
}

static bool lacks_avx(const struct build_flags *flags)
{
	AUTO_FREE char *processor = last_of(flags, "-march=*");

	return !has(flags, "-mavx*") && (!processor || matches(without_avx, processor));
}

bool build_has(const struct build_flags *flags, const char *flag)
{
	static const struct {
		const char *flag, *implied_by;
		enum compiler default_of;
	} implications[] = {
		{"-ffast-math", "-@(Ofast|ffast-math)"},
		{"-fno-math-errno", "-@(Ofast|ffast-math|fno-math-errno)", COMPILER_GFORTRAN},
		{"-fno-trapping-math", "-@(Ofast|ffast-math|funsafe-math-optimizations|fno-trapping-math)",
		 COMPILER_CLANG},
		{"-ffinite-math-only", "-@(Ofast|ffast-math|ffinite-math-only)"},
		{"-fno-signed-zeros", "-@(Ofast|ffast-math|funsafe-math-optimizations|fno-signed-zeros)"},
		{"-fopenmp-simd", "-fopenmp*"},
		{"-fveclib=libmvec", "-fveclib=!(none)"},
	};

	for (size_t i = 0; i < COUNT_OF(implications); i++)
		if (!strcmp(flag, implications[i].flag))
			return (flags->compiler && flags->compiler == implications[i].default_of) ||
			       has(flags, implications[i].implied_by);
	return has(flags, flag);
}

bool build_lacks(const struct build_flags *flags, const char *flag)
{
	enum optimisation level = build_optimisation(flags);

	if (!flags->text)
		return false;
	if (!strcmp(flag, "-march=native"))
		return lacks_avx(flags);
	if (!strcmp(flag, "-O3"))
		return level != OPTIMISATION_UNKNOWN && level != OPTIMISATION_FULL;
	return !flags->from_code && !build_has(flags, flag);
}

char *build_flag_against_vectors(const struct build_flags *flags)
{
	AUTO_FREE char *flag = last_of(flags, "-f*vectorize");

	return flag && matches("-fno-*", flag) ? string_copy(flag) : NULL;
}

/* At -O2, GCC vectorises at most those loops that need no remainder and no check. */
bool build_is_too_light_for_vectors(const struct build_flags *flags)
{
	enum optimisation level = build_optimisation(flags);
	bool is_gnu = flags->compiler == COMPILER_GCC || flags->compiler == COMPILER_GFORTRAN;

	return level == OPTIMISATION_LIGHT ||
	       (level == OPTIMISATION_USUAL && is_gnu && !has(flags, "-ftree-?(loop-)vectorize"));
}
