#include "collectors/roofline/kernels.h"

#define REGISTER "v"

#define NAMED(name) name##_sse2
#define TARGET
#define BITS 128
#define CHAINS 14
#include "collectors/roofline/kernel_template.h"

#define NAMED(name) name##_avx
#define TARGET __attribute__((target("avx")))
#define BITS 256
#define CHAINS 14
#include "collectors/roofline/kernel_template.h"

#define NAMED(name) name##_fma
#define TARGET __attribute__((target("avx,fma")))
#define BITS 256
#define CHAINS 14
#include "collectors/roofline/kernel_template.h"

#define NAMED(name) name##_avx512
#define TARGET __attribute__((target("avx512f,fma")))
#define BITS 512
#define CHAINS 21
#include "collectors/roofline/kernel_template.h"

const struct kernels *kernels_for_this_cpu(void)
{
	if (__builtin_cpu_supports("avx512f"))
		return &kernels_avx512;
	if (__builtin_cpu_supports("avx"))
		return __builtin_cpu_supports("fma") ? &kernels_fma : &kernels_avx;
	return &kernels_sse2;
}
