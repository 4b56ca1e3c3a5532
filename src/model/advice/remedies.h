/* Wording that names only those compiler flags which the code was built without. */
#pragma once

#include "model/advice/advice.h"
#include "model/build_flags.h"

#define USUAL_VECTOR_BITS 256 /* what compilers choose where they may */

/* Appends the lead and the flags that it lacks of those wanted, such as "-O3 -march=native"; or nothing. */
void suggest_flags(struct advice *advice, const char *lead, const struct build_flags *flags, const char *wanted);
/* Follows a remedy that names `omp simd`, which compilers ignore without a flag. */
void suggest_simd_flags(struct advice *advice, const char *lead, const struct build_flags *flags);
/* Follows a remedy that names a vector maths library, for a loop that calls scalar routines. */
void suggest_vector_maths_flags(struct advice *advice, const struct build_flags *flags);
void extend_remedy(struct advice *advice, const char *text);
/* None if no flag would give wider vectors. The finding says what it has, and is followed by the flags. */
struct advice advise_wider_vectors(const struct build_flags *flags, double bits, int widest, const char *finding);
struct advice advise_optimising(const struct build_flags *flags);
/* For a scalar loop. None unless the flags alone would keep any loop so. */
struct advice advise_enabling_vectors(const struct build_flags *flags);
