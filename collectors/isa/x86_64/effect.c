#include "collectors/isa/x86_64/effect.h"

#include "base/memory.h"

#include <string.h>

#define BIT(number) (UINT64_C(1) << (number))

/* Latencies are in cycles, near the best of recent server cores. The first row that fits is the one. */
static const struct {
	const char *mnemonic_part;
	struct instruction_cost cost;
} costs[] = {
	{"divsd", {true, 13, false, 1}},    {"divpd", {true, 13, false, 1}},	 {"div", {true, 10, false, 0.67f}},
	{"rsqrt", {true, 4, false, 0}},	    {"sqrtsd", {true, 15, false, 1.5f}}, {"sqrtpd", {true, 15, false, 1.5f}},
	{"sqrt", {true, 12, false, 0.75f}}, {"fmadd", {true, 4, true, 0}},	 {"fmsub", {true, 4, true, 0}},
	{"fnm", {true, 4, true, 0}},	    {"mul", {true, 3, true, 0}},	 {"padd", {true, 1, false, 0}},
	{"psub", {true, 1, false, 0}},	    {"add", {true, 3, false, 0}},	 {"sub", {true, 3, false, 0}},
	{"cvt", {true, 3, false, 0}},	    {"mov", {true, 0, false, 0}},	 {"div", {false, 12, false, 1.5f}},
	{"mul", {false, 3, false, 0}},	    {"mov", {false, 0, false, 0}},
};

static ZydisRegister whole(ZydisRegister part)
{
	return ZydisRegisterGetLargestEnclosing(ZYDIS_MACHINE_MODE_LONG_64, part);
}

static const char *name_of(const struct instruction *instruction)
{
	return ZydisMnemonicGetString(instruction->info.mnemonic);
}

static bool uses_vector_registers(const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->info.operand_count_visible; i++)
		if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_REGISTER &&
		    ZydisRegisterGetClass(whole(instruction->operands[i].reg.value)) == ZYDIS_REGCLASS_ZMM)
			return true;
	return false;
}

struct instruction_cost instruction_cost(const struct instruction *instruction)
{
	bool vector = uses_vector_registers(instruction);

	for (size_t i = 0; i < COUNT_OF(costs); i++)
		if (costs[i].cost.on_vector_registers == vector && strstr(name_of(instruction), costs[i].mnemonic_part))
			return costs[i].cost;
	return (struct instruction_cost){.on_vector_registers = vector, .latency = 1};
}

bool instruction_zeroes_a_register(const struct instruction *instruction)
{
	size_t count = instruction->info.operand_count_visible;

	if (count < 2 || !strstr(name_of(instruction), "xor"))
		return false;
	const ZydisDecodedOperand *a = &instruction->operands[count - 2], *b = a + 1;
	return a->type == ZYDIS_OPERAND_TYPE_REGISTER && b->type == a->type && a->reg.value == b->reg.value;
}

/* A core steps the stack pointer by itself, and x87's registers change their names with each push. */
static uint8_t number_of(ZydisRegister name)
{
	if (ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_FLAGS)
		return FLAGS_REGISTER;
	if (ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_MASK)
		return FIRST_MASK_REGISTER + ZydisRegisterGetId(name);
	name = whole(name);
	if (ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_ZMM)
		return FIRST_VECTOR_REGISTER + ZydisRegisterGetId(name);
	return ZydisRegisterGetClass(name) == ZYDIS_REGCLASS_GPR64 && name != ZYDIS_REGISTER_RSP
		       ? ZydisRegisterGetId(name)
		       : NO_REGISTER;
}

static uint64_t set_of(uint8_t number)
{
	return number == NO_REGISTER ? 0 : BIT(number);
}

static uint8_t number_of_operand(const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY     ? MEMORY_OPERAND
	       : operand->type == ZYDIS_OPERAND_TYPE_REGISTER ? number_of(operand->reg.value)
							      : NO_REGISTER;
}

static void note_operand(struct effect *effect, const ZydisDecodedOperand *operand)
{
	if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
		uint64_t used = set_of(number_of(operand->mem.base)) | set_of(number_of(operand->mem.index));

		*(operand->mem.type == ZYDIS_MEMOP_TYPE_AGEN ? &effect->reads : &effect->address_reads) |= used;
		effect->uses_the_frame |= operand->mem.base == ZYDIS_REGISTER_RBP && operand->mem.disp.value < 0 &&
					  operand->mem.index == ZYDIS_REGISTER_NONE;
	} else if (operand->type == ZYDIS_OPERAND_TYPE_REGISTER) {
		uint64_t set = set_of(number_of(operand->reg.value));

		if (operand->actions & (ZYDIS_OPERAND_ACTION_MASK_READ | ZYDIS_OPERAND_ACTION_CONDWRITE))
			effect->reads |= set;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			effect->writes |= set;
	}
}

static void note_arithmetic(struct effect *effect, const struct instruction *instruction, bool multiplies)
{
	const char *name = name_of(instruction);
	const ZydisDecodedOperand *last = &instruction->operands[instruction->info.operand_count_visible - 1];

	effect->arithmetic = effect->divisions ? ARITHMETIC_DIVIDE : multiplies ? ARITHMETIC_MULTIPLY : ARITHMETIC_ADD;
	if (effect->elements == 1)
		effect->element_bytes = name[strlen(name) - 1] == 'd' ? 8 : 4;
	/* The digits of a fused one give its operands in the order: factor, factor, addend. */
	if (effect->arithmetic == ARITHMETIC_ADD)
		effect->addends = UINT64_MAX;
	else if (strstr(name, "231"))
		effect->addends = set_of(number_of_operand(instruction->operands));
	else if (strstr(name, "132"))
		effect->addends = set_of(number_of_operand(last - 1));
	else if (strstr(name, "213"))
		effect->addends = set_of(number_of_operand(last));
	if (strstr(name, "sub"))
		effect->subtrahend =
			effect->arithmetic == ARITHMETIC_ADD ? set_of(number_of_operand(last)) : effect->addends;
	effect->keeps_an_extreme = strstr(name, "min") || strstr(name, "max");
}

static bool is_plain_integer(const ZydisDecodedOperand *operand)
{
	uint8_t number = number_of_operand(operand);

	return operand->type == ZYDIS_OPERAND_TYPE_IMMEDIATE ||
	       (operand->size >= 32 && (number < FIRST_VECTOR_REGISTER || number == MEMORY_OPERAND));
}

static struct linear_sum sum_of_address(struct linear_sum sum, const ZydisDecodedOperandMem *address)
{
	sum.base = number_of(address->base);
	sum.index = number_of(address->index);
	sum.scale = (int8_t)address->scale;
	sum.constant = address->disp.value;
	return sum.base == NO_REGISTER && address->base != ZYDIS_REGISTER_NONE ? (struct linear_sum){0} : sum;
}

static struct linear_sum linear_sum_of(const struct instruction *instruction)
{
	const ZydisDecodedOperand *first = instruction->operands, *second = first + 1;
	unsigned count = instruction->info.operand_count_visible;

	if (!count || !is_plain_integer(first) || (count > 1 && !is_plain_integer(second)))
		return (struct linear_sum){0};
	struct linear_sum sum = {first->size / 8, number_of_operand(first), number_of_operand(first),
				 count > 1 ? number_of_operand(second) : NO_REGISTER, 1};
	switch (instruction->info.mnemonic) {
	case ZYDIS_MNEMONIC_LEA:
		return sum_of_address(sum, &second->mem);
	case ZYDIS_MNEMONIC_INC:
	case ZYDIS_MNEMONIC_DEC:
		sum.constant = instruction->info.mnemonic == ZYDIS_MNEMONIC_INC ? 1 : -1;
		return sum;
	case ZYDIS_MNEMONIC_TEST:
		return (struct linear_sum){sum.base == sum.index ? sum.bytes : 0, NO_REGISTER, sum.base, NO_REGISTER};
	case ZYDIS_MNEMONIC_XOR:
		return (struct linear_sum){sum.base == sum.index ? sum.bytes : 0, sum.result, NO_REGISTER, NO_REGISTER};
	case ZYDIS_MNEMONIC_CMP:
		sum.result = NO_REGISTER;
		/* fall through */
	case ZYDIS_MNEMONIC_SUB:
		sum.scale = -1;
		break;
	case ZYDIS_MNEMONIC_MOVSXD:
		sum.bytes = 4;
		/* fall through */
	case ZYDIS_MNEMONIC_MOV:
		sum.base = NO_REGISTER;
		break;
	case ZYDIS_MNEMONIC_ADD:
		break;
	default:
		return (struct linear_sum){0};
	}
	if (second->type == ZYDIS_OPERAND_TYPE_IMMEDIATE)
		sum.constant = (int64_t)(sum.scale * second->imm.value.u);
	return sum;
}

static bool is_locked(const struct instruction *instruction, bool stores)
{
	return instruction->info.attributes & ZYDIS_ATTRIB_HAS_LOCK ||
	       (instruction->info.mnemonic == ZYDIS_MNEMONIC_XCHG && stores);
}

static bool rearranges(const struct instruction *instruction)
{
	static const char *const parts[] = {"perm", "shuf", "unpck", "align", "blend", "insert", "extract"};

	for (size_t i = 0; i < COUNT_OF(parts); i++)
		if (strstr(name_of(instruction), parts[i]))
			return true;
	return false;
}

bool instruction_effect(const unsigned char *code, size_t size, uint64_t address, struct effect *effect)
{
	struct instruction instruction;

	if (!instruction_decode(&instruction, code, size))
		return false;
	const ZydisDecodedInstruction *info = &instruction.info;
	struct instruction_class class = instruction_classify(&instruction);
	struct instruction_cost cost = instruction_cost(&instruction);
	*effect = (struct effect){
		.size = info->length,
		.flow = instruction_flow(info),
		.target = info->raw.imm[0].is_relative ? address + info->length + info->raw.imm[0].value.u : 0,
		.loads = class.load_bytes,
		.stores = class.store_bytes,
		.is_locked = is_locked(&instruction, class.store_bytes),
		.is_fence = info->mnemonic == ZYDIS_MNEMONIC_MFENCE,
		.only_moves = !cost.latency && info->meta.category != ZYDIS_CATEGORY_CMOV,
		.rearranges = cost.on_vector_registers && rearranges(&instruction),
		.has_vector_register = cost.on_vector_registers,
		.latency = cost.latency + (info->meta.category == ZYDIS_CATEGORY_CMOV),
		.divisions = cost.divisions,
		.elements = class.elements,
		.element_bytes = class.element_bytes,
		.sum = linear_sum_of(&instruction),
	};
	for (size_t i = 0; info->mnemonic != ZYDIS_MNEMONIC_NOP && i < info->operand_count; i++)
		note_operand(effect, &instruction.operands[i]);
	if (instruction_zeroes_a_register(&instruction))
		effect->reads = 0;
	if (class.flops_per_element && cost.on_vector_registers)
		note_arithmetic(effect, &instruction, cost.multiplies);
	if (strstr(name_of(&instruction), "div"))
		effect->divisor = set_of(number_of_operand(&instruction.operands[info->operand_count_visible - 1]));
	return true;
}
