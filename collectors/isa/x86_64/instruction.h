/* Decodes one x86-64 instruction and says what it counts as in PROGINF. */
#pragma once

#include "collectors/isa/disassembly.h"

#include <Zydis/Zydis.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

struct instruction {
	ZydisDecodedInstruction info;
	ZydisDecodedOperand operands[ZYDIS_MAX_OPERAND_COUNT];
};

/* Of one run with every element enabled; of one repetition for a string instruction. */
struct instruction_class {
	bool vector;
	bool arithmetic; /* computes, rather than moves or shuffles */
	bool fma;
	bool masked; /* a register decides how many elements take part */
	uint8_t elements, element_bytes, load_elements;
	uint8_t flops_per_element;
	uint16_t load_bytes, store_bytes;
};

bool instruction_decode(struct instruction *instruction, const unsigned char *code, size_t size);
struct instruction_class instruction_classify(const struct instruction *instruction);
/* The first operand that is really read or written in memory, so not that of lea, nop or a prefetch; or NULL. */
const ZydisDecodedOperand *instruction_memory_operand(const struct instruction *instruction);
enum flow instruction_flow(const ZydisDecodedInstruction *info);
bool instruction_is_padding(const ZydisDecodedInstruction *info);
bool instruction_is_prefetch(const struct instruction *instruction);

static inline unsigned register_bits(ZydisRegister name)
{
	return ZydisRegisterGetWidth(ZYDIS_MACHINE_MODE_LONG_64, name);
}
