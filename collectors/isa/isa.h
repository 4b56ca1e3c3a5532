/* What the instruction behind a timer sample was doing. One implementation per architecture. */
#pragma once

#include <stdbool.h>
#include <stddef.h>

/* How much code on each side of a sampled address isa_classify_sample() can use. */
#define ISA_BYTES_BEFORE 96
#define ISA_BYTES_AFTER 32

struct sample_class {
	bool known; /* false if the bytes do not decode, or pftop has no decoder for this architecture */
	bool vector;
	unsigned short vector_bits;	     /* 0 unless `vector` */
	bool vector_arithmetic, vector_load; /* at most one, so that their times are parts of the vector time */
	bool scalar_float;		     /* floating-point arithmetic on one element */
	bool divide;			     /* or a square root: scalar or vector, integer or not */
	bool spinning;			     /* in a busy-wait loop */
};

/*
 * code[at] is the sampled address. A timer sample lands just after the instruction that took the time, so this
 * describes the one before it where that can be found. With `from_entry`, code[0] is the function's first byte.
 */
struct sample_class isa_classify_sample(const unsigned char *code, size_t size, size_t at, bool from_entry);
/* NULL, or why no instruction can be classified on this architecture. */
const char *isa_unsupported(void);
