/*
 * The kernels for one vector width. Include this once for each, after defining:
 *   NAMED(name)  a name for this width's copy
 *   TARGET       the attributes that allow its instructions
 *   BITS         its width
 *   REGISTER     the asm constraint of a floating-point register
 *   CHAINS       independent sums: enough to hide latency, and few enough to stay in registers
 */
#include "collectors/roofline/kernels.h"

#ifndef KERNEL_ATTRIBUTES
/* So that the rates do not depend on how pftop was built. Clang cannot be told to optimise one function. */
#ifdef __clang__
#define KERNEL_ATTRIBUTES __attribute__((no_sanitize("address", "undefined")))
#else
#define KERNEL_ATTRIBUTES __attribute__((no_sanitize("address", "undefined"), optimize("O2", "fp-contract=fast")))
#endif
#define UNROLLED _Pragma("GCC unroll 32")
/* Makes the compiler compute the value here, in a register of its own, and assume nothing about it. */
#define PIN(value) __asm__ volatile("" : "+" REGISTER(value))
#define VECTORS_PER_STEP 8

/* Each step of a chain is an addition, or a multiplication and an addition that are fused where the CPU can. */
#define DEFINE_ARITHMETIC(name, type, element, plain_adds)                                                             \
	TARGET KERNEL_ATTRIBUTES static double name(struct workspace unused, long rounds)                              \
	{                                                                                                              \
		const int flops_per_element = 2 * CHAINS - (plain_adds);                                               \
		__typeof__(type) zero = {0}, half = zero + (element)0.5, sums[CHAINS];                                 \
                                                                                                                       \
		(void)unused;                                                                                          \
		UNROLLED for (int i = 0; i < CHAINS; i++) sums[i] = zero;                                              \
		for (long round = 0; round < rounds; round++) {                                                        \
			UNROLLED for (int i = 0; i < CHAINS; i++)                                                      \
			{                                                                                              \
				PIN(half);                                                                             \
				__typeof__(type) sum = i < (plain_adds) ? sums[i] + half : sums[i] + half * half;      \
				PIN(sum);                                                                              \
				sums[i] = sum;                                                                         \
			}                                                                                              \
		}                                                                                                      \
		return (double)rounds * flops_per_element * sizeof(type) / sizeof(element);                            \
	}
#endif

typedef double NAMED(doubles) __attribute__((vector_size(BITS / 8)));
typedef float NAMED(floats) __attribute__((vector_size(BITS / 8)));

/* Some CPUs have adders beside their multiply-add units, which only a mixture keeps busy. */
DEFINE_ARITHMETIC(NAMED(scalar), double, double, 0)
DEFINE_ARITHMETIC(NAMED(scalar_mixed), double, double, CHAINS * 3 / 7)
DEFINE_ARITHMETIC(NAMED(vector), NAMED(doubles), double, 0)
DEFINE_ARITHMETIC(NAMED(vector_mixed), NAMED(doubles), double, CHAINS * 3 / 7)
DEFINE_ARITHMETIC(NAMED(single), NAMED(floats), float, 0)
DEFINE_ARITHMETIC(NAMED(single_mixed), NAMED(floats), float, CHAINS * 3 / 7)

TARGET KERNEL_ATTRIBUTES static double NAMED(load)(struct workspace workspace, long rounds)
{
	const volatile NAMED(doubles) *start = workspace.buffer, *end = start + workspace.bytes / sizeof(*start);

	for (long round = 0; round < rounds; round++)
		for (const volatile NAMED(doubles) *at = start; at < end; at += VECTORS_PER_STEP) {
			UNROLLED
			for (int i = 0; i < VECTORS_PER_STEP; i++) {
				NAMED(doubles) loaded = at[i];

				PIN(loaded);
			}
		}
	return (double)rounds * (double)workspace.bytes;
}

/* A store to a line that has just been loaded moves the most bytes that instructions name for each line fetched. */
TARGET KERNEL_ATTRIBUTES static double NAMED(update)(struct workspace workspace, long rounds)
{
	volatile NAMED(doubles) *start = workspace.buffer, *end = start + workspace.bytes / sizeof(*start);

	for (long round = 0; round < rounds; round++)
		for (volatile NAMED(doubles) *at = start; at < end; at += VECTORS_PER_STEP) {
			UNROLLED
			for (int i = 0; i < VECTORS_PER_STEP; i++)
				at[i] = -at[i];
		}
	return 2.0 * (double)rounds * (double)workspace.bytes;
}

static const struct kernels NAMED(kernels) = {
	.vector_bits = BITS,
	.scalar = {NAMED(scalar), NAMED(scalar_mixed)},
	.vector = {NAMED(vector), NAMED(vector_mixed)},
	.vector_single = {NAMED(single), NAMED(single_mixed)},
	.traffic = {NAMED(load), NAMED(update)},
};

#undef NAMED
#undef TARGET
#undef BITS
#undef CHAINS
