#include "collectors/roofline/kernels.h"

/* Elsewhere the sums pass through memory, and the ceilings for arithmetic come out low. */
#if defined(__aarch64__)
#define REGISTER "w"
#elif defined(__VSX__)
#define REGISTER "wa"
#else
#define REGISTER "m"
#endif

#define NAMED(name) name##_128
#define TARGET
#define BITS 128
#define CHAINS 21
#include "collectors/roofline/kernel_template.h"

const struct kernels *kernels_for_this_cpu(void)
{
	return &kernels_128;
}
