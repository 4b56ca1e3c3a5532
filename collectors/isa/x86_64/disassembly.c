#include "collectors/isa/disassembly.h"

#include "base/memory.h"
#include "collectors/isa/x86_64/instruction.h"

#include <elf.h>
#include <string.h>

bool isa_disassembles(unsigned machine)
{
	return machine == EM_X86_64;
}

static void find_target(const struct instruction *instruction, uint64_t address, struct operation *operation)
{
	const ZydisDecodedOperand *operand = &instruction->operands[0];
	ZyanU64 place;

	if (operation->flow == FLOW_ON || operation->flow == FLOW_STOP || operation->flow == FLOW_RETURN ||
	    !ZYAN_SUCCESS(ZydisCalcAbsoluteAddress(&instruction->info, operand, address, &place)))
		return;
	if (operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		operation->target = place;
	else
		operation->slot = place;
}

static uint16_t scalar_bits(const struct instruction *instruction)
{
	const char *name = ZydisMnemonicGetString(instruction->info.mnemonic);

	if (instruction->info.meta.isa_ext == ZYDIS_ISA_EXT_X87)
		return 80;
	switch (name[strlen(name) - 1]) {
	case 'd':
		return 64;
	case 'h':
		return 16;
	default:
		return 32;
	}
}

static struct operation operation_of(const struct instruction *instruction, uint64_t address)
{
	struct instruction_class class = instruction_classify(instruction);
	struct operation operation = {
		.size = instruction->info.length,
		.flow = instruction_flow(&instruction->info),
		.padding = instruction_is_padding(&instruction->info),
		.scalar_float = !class.vector && class.flops_per_element,
		.elements = class.elements,
		.bits = class.vector ? 8 * class.elements * class.element_bytes : 0,
		.load_bytes = class.load_bytes,
		.store_bytes = class.store_bytes,
	};

	if (operation.scalar_float)
		operation.bits = scalar_bits(instruction);
	find_target(instruction, address, &operation);
	return operation;
}

static void formatter_init(ZydisFormatter *formatter)
{
	static const ZydisFormatterProperty unpadded[] = {ZYDIS_FORMATTER_PROP_ADDR_PADDING_ABSOLUTE,
							  ZYDIS_FORMATTER_PROP_DISP_PADDING,
							  ZYDIS_FORMATTER_PROP_IMM_PADDING};

	ZydisFormatterInit(formatter, ZYDIS_FORMATTER_STYLE_INTEL);
	ZydisFormatterSetProperty(formatter, ZYDIS_FORMATTER_PROP_HEX_UPPERCASE, ZYAN_FALSE);
	for (size_t i = 0; i < COUNT_OF(unpadded); i++)
		ZydisFormatterSetProperty(formatter, unpadded[i], ZYDIS_PADDING_DISABLED);
}

char *isa_disassemble(const unsigned char *code, size_t size, uint64_t address, struct operation *operation)
{
	struct instruction instruction;
	ZydisFormatter formatter;
	char text[256];

	formatter_init(&formatter);
	if (!instruction_decode(&instruction, code, size) ||
	    !ZYAN_SUCCESS(ZydisFormatterFormatInstruction(&formatter, &instruction.info, instruction.operands,
							  instruction.info.operand_count_visible, text, sizeof(text),
							  address, NULL)))
		return NULL;
	*operation = operation_of(&instruction, address);
	return string_copy(text);
}
