/* What one instruction needs and gives, for models of a core that know no instruction set. */
#pragma once

#include "collectors/isa/disassembly.h"

#include <stdbool.h>
#include <stdint.h>

/* Registers have numbers below 64, so that a set of them is a word. The integer ones are numbered as they are encoded.
 */
enum { FIRST_VECTOR_REGISTER = 16, FIRST_MASK_REGISTER = 48, FLAGS_REGISTER = 56, MEMORY_OPERAND, NO_REGISTER };

enum arithmetic { ARITHMETIC_NONE, ARITHMETIC_ADD, ARITHMETIC_MULTIPLY, ARITHMETIC_DIVIDE, ARITHMETIC_COUNT };

/* base + scale * index + constant, as counters are stepped and compared. Any of the three may be NO_REGISTER. */
struct linear_sum {
	uint8_t bytes; /* of the sum, which has a sign; 0 if the instruction computes no such thing */
	uint8_t result, base, index;
	int8_t scale;
	int64_t constant;
};

struct effect {
	uint8_t size;
	enum flow flow;
	uint64_t target; /* of a branch */
	uint64_t reads, address_reads, writes;
	bool loads, stores, is_locked, is_fence, uses_the_frame;
	bool only_moves;
	bool rearranges; /* the elements of vectors, and computes nothing */
	bool has_vector_register;
	bool keeps_an_extreme;	    /* the lesser or the greater input, which counts as an addition */
	uint8_t latency;	    /* in cycles, without a load's */
	float divisions;	    /* its use of the divider, beside that of a double-precision division */
	enum arithmetic arithmetic; /* on floating-point numbers; a fused multiplication and addition is the first */
	/* Inputs that it only adds, the one of those that it negates, and what it divides by. Any may be
	 * MEMORY_OPERAND. */
	uint64_t addends, subtrahend, divisor;
	uint8_t elements, element_bytes;
	struct linear_sum sum;
};
