/* Loops that do as much arithmetic, or move as many bytes, as this CPU can. */
#pragma once

#include <stddef.h>

/* A buffer's address and size must be multiples of this. */
#define KERNEL_BLOCK 4096

struct workspace {
	void *buffer; /* of finite numbers; arithmetic does not use it */
	size_t bytes;
};

/* Returns the FLOPs that it did, or the bytes that it loaded and stored. */
typedef double kernel(struct workspace workspace, long rounds);

#define KERNEL_VARIANTS 2

/* Which variant is faster depends on the CPU and the cache level, so each is tried. */
struct kernels {
	int vector_bits;
	kernel *scalar[KERNEL_VARIANTS], *vector[KERNEL_VARIANTS], *vector_single[KERNEL_VARIANTS];
	kernel *traffic[KERNEL_VARIANTS];
};

const struct kernels *kernels_for_this_cpu(void);
