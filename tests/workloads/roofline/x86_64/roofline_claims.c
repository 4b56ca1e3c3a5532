/* Runs the roofline's kernels and prints the work that each claims, for an instruction counter to check. */
#include "collectors/roofline/x86_64/kernels.c" /* NOLINT(bugprone-suspicious-include): for its tables of each width */

#include <stdio.h>

#define ROUNDS 10000

static void claim(kernel *const variants[KERNEL_VARIANTS], const char *first, const char *second, const char *width)
{
	static double buffer[KERNEL_BLOCK / sizeof(double)] __attribute__((aligned(KERNEL_BLOCK)));

	for (int i = 0; i < KERNEL_VARIANTS; i++) {
		kernel *volatile never_inlined = variants[i];

		printf("%s_%s %.0f\n", i ? second : first, width,
		       never_inlined((struct workspace){buffer, sizeof(buffer)}, ROUNDS));
	}
}

static void claim_all(const struct kernels *kernels, const char *width)
{
	claim(kernels->scalar, "scalar", "scalar_mixed", width);
	claim(kernels->vector, "vector", "vector_mixed", width);
	claim(kernels->vector_single, "single", "single_mixed", width);
	claim(kernels->traffic, "load", "update", width);
}

/* Valgrind cannot run AVX-512. */
int main(void)
{
	claim_all(&kernels_sse2, "sse2");
	if (__builtin_cpu_supports("avx"))
		claim_all(&kernels_avx, "avx");
	if (__builtin_cpu_supports("fma"))
		claim_all(&kernels_fma, "fma");
	return 0;
}
