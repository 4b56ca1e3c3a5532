/* What x86-64 instructions cost, and what they depend on. */
#pragma once

#include "collectors/isa/effect.h"
#include "collectors/isa/x86_64/instruction.h"

struct instruction_cost {
	bool on_vector_registers;
	uint8_t latency;
	bool multiplies;
	float divisions; /* its use of the divider, beside that of a double-precision division */
};

struct instruction_cost instruction_cost(const struct instruction *instruction);
bool instruction_zeroes_a_register(const struct instruction *instruction);
/* False if the bytes are no instruction. */
bool instruction_effect(const unsigned char *code, size_t size, uint64_t address, struct effect *effect);
