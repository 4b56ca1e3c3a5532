/* How a piece of code was compiled, as far as that bears on its speed. */
#pragma once

#include <stdbool.h>

enum compiler { COMPILER_UNKNOWN, COMPILER_GCC, COMPILER_GFORTRAN, COMPILER_CLANG, COMPILER_COUNT };

/* Zeroed is not known, or not yet. */
struct build_flags {
	char *text;	/* such as "-O2 -march=x86-64" */
	bool from_code; /* none were recorded, so the text has only what the code shows: -O0 or -mavx */
	enum compiler compiler;
};

const char *compiler_key(enum compiler compiler); /* in snapshots; NULL if it is unknown */

/* From a compiler's record of its command line. Only the compiler is known if that has no flags at all. */
struct build_flags build_flags_recorded(const char *command_line);
struct build_flags build_flags_from_code(bool is_optimised, bool may_have_avx);
void build_flags_merge(struct build_flags *into, const struct build_flags *from);

enum optimisation {
	OPTIMISATION_UNKNOWN,
	OPTIMISATION_NONE,
	OPTIMISATION_LIGHT,
	OPTIMISATION_USUAL,
	OPTIMISATION_FULL
};

enum optimisation build_optimisation(const struct build_flags *flags);
/* Whether it surely was built without this flag, or any that implies it. Only such a flag may be suggested. */
bool build_lacks(const struct build_flags *flags, const char *flag);
/* Whether it surely was built with it, or as if with it. Where the flags were not recorded, neither may hold. */
bool build_has(const struct build_flags *flags, const char *flag);
/* Such as -fno-tree-vectorize. To free; NULL if there is none. */
char *build_flag_against_vectors(const struct build_flags *flags);
/* Whether the level of optimisation is too low for this compiler to vectorise an ordinary loop. */
bool build_is_too_light_for_vectors(const struct build_flags *flags);
