#include "collectors/isa/x86_64/instruction.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <stdatomic.h>
#include <sys/param.h>

enum trait {
	SCALAR = 1 << 0,
	MOVES = 1 << 1,
	COPIES = 1 << 2,      /* not a vector instruction between registers */
	CANCELS = 1 << 3,     /* gives zero when both sources are one register */
	FLOAT_LOGIC = 1 << 4, /* at 128 bits, how scalar code negates and selects */
	RESIZES = 1 << 5,     /* source and result elements differ in size */
	NARROW = 1 << 6,      /* handles only as much as its narrowest operand holds */
	ONE_FLOP = 1 << 7,
	TWO_FLOPS = 1 << 8,
	FUSED = 1 << 9,
	SIGN_MASKED = 1 << 10,
	KNOWN = 1 << 11,
};

/* Patterns are those of the shell's extglob, and see the mnemonic without its leading v. */
struct rule {
	const char *pattern;
	unsigned value;
};

/* Every match applies. */
static const struct rule trait_rules[] = {
	{"!(p*|broadcast*)s[sdh]", SCALAR},
	{"@(cvt*s[sdhi]2*|mov[dqw]|mov[lh]pd|movq2dq|movdq2q|pextr?|pinsr?|extractps|insertps)", SCALAR},
	{"?(p)@(mov|maskmov|lddqu|shuf|unpck|perm|blend|broadcast|insert|extract|align|gather|scatter)*", MOVES},
	{"@(?(p)@(compress|expand)*|punpck*|pack*|ps[lr]ldq)", MOVES},
	{"mov@([au]p[sd]|dq[au]*)", COPIES},
	{"@(?(p)@(xor|andn)*|psub*|pcmpgt?)", CANCELS},
	{"@(and|andn|or|xor)p[sd]", FLOAT_LOGIC},
	{"@(cvt*|pmov[sz]x*)", RESIZES},
	{"@(extract[fi]*|mov[lh]ps)", NARROW},
	{"@(add|sub|addsub|hadd|hsub|mul|div|sqrt|rsqrt*|rcp*|min|max)[ps][sdh]", ONE_FLOP},
	{"f?(i)@(add|sub|subr|mul|div|divr|sqrt)?(p)", ONE_FLOP},
	{"dpp[sd]", TWO_FLOPS},
	{"f?(n)m@(add|sub)*", TWO_FLOPS | FUSED},
	{"?(p)@(maskmov@(p?|[dq])|gather[dq]*)", SIGN_MASKED},
};

/* Bytes per element, from the first match. A conversion goes by the larger of its two types. */
static const struct rule element_rules[] = {
	{"cvt*@(pd|qq)*", 8},
	{"cvt*@(ps|dq|pi)*", 4},
	{"cvt*", 2},
	{"@(*128|ps[lr]ldq|palignr|*qdq|pmul?(u)dq|?(l)ddqu|movdq[au]|movntdq?(a)|movddup|aes*|pand|*broadcastsd)", 8},
	{"@(pmov[sz]x?q|pmov?(s|us)q?|*64?(x?))", 8},
	{"@(pmov[sz]x?d|pmov?(s|us)d[bw]|*32?(x?)|punpck?dq|pack?sdw|movs[lh]dup|sha*)", 4},
	{"@(pmov[sz]xbw|pmov?(s|us)wb|*16|punpck?wd|pack?swb|pmaddwd|pdpwssd*|phminposuw)", 2},
	{"@(*8|punpck?bw|*sadbw|pmaddubsw|pdpbusd*|pcmp?str?|maskmovdqu|pmovb2m|pmovm2b)", 1},
	{"pmovw2m", 2},
	{"@(pmovd2m|pcmpd)", 4},
	{"@(*pd|!(p*)sd|*q)", 8},
	{"@(*ps|*ss|*d)", 4},
	{"@(*[ps]h|*w)", 2},
	{"*b", 1},
	{"*", 8},
};

struct mnemonic_facts {
	uint16_t traits, element_bytes;
};

static bool rule_matches(const struct rule *rule, const char *name)
{
	return fnmatch(rule->pattern, name + (name[0] == 'v'), FNM_EXTMATCH) == 0;
}

/* Matching is slow, and its answer never changes, so any thread may fill the table. */
static struct mnemonic_facts facts_of(ZydisMnemonic mnemonic)
{
	static _Atomic struct mnemonic_facts remembered[ZYDIS_MNEMONIC_MAX_VALUE + 1];
	struct mnemonic_facts facts = atomic_load(&remembered[mnemonic]);

	if (facts.traits & KNOWN)
		return facts;
	const char *name = ZydisMnemonicGetString(mnemonic);
	facts.traits = KNOWN;
	for (size_t i = 0; i < COUNT_OF(trait_rules); i++)
		if (rule_matches(&trait_rules[i], name))
			facts.traits |= trait_rules[i].value;
	const struct rule *rule = element_rules;
	while (!rule_matches(rule, name))
		rule++;
	facts.element_bytes = rule->value;
	atomic_store(&remembered[mnemonic], facts);
	return facts;
}

/* In a 32-bit address with no base, Zydis takes a needless REX.B to mean r13d. No compiler emits that. */
static bool is_misread(const struct instruction *instruction)
{
	for (size_t i = 0; i < instruction->info.operand_count_visible; i++)
		if (instruction->operands[i].type == ZYDIS_OPERAND_TYPE_MEMORY &&
		    instruction->operands[i].mem.base == ZYDIS_REGISTER_R13D)
			return !instruction->info.raw.modrm.mod;
	return false;
}

bool instruction_decode(struct instruction *instruction, const unsigned char *code, size_t size)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	/* No current CPU has these, and their encodings run as nop. */
	ZydisDecoderEnableMode(&decoder, ZYDIS_DECODER_MODE_MPX, ZYAN_FALSE);
	return ZYAN_SUCCESS(ZydisDecoderDecodeFull(&decoder, code, size, &instruction->info, instruction->operands)) &&
	       !is_misread(instruction);
}

enum flow instruction_flow(const ZydisDecodedInstruction *info)
{
	switch (info->meta.category) {
	case ZYDIS_CATEGORY_COND_BR:
		return FLOW_BRANCH;
	case ZYDIS_CATEGORY_UNCOND_BR:
		return FLOW_JUMP;
	case ZYDIS_CATEGORY_CALL:
		return FLOW_CALL;
	case ZYDIS_CATEGORY_RET:
		return FLOW_RETURN;
	default:
		return info->mnemonic == ZYDIS_MNEMONIC_UD2 ? FLOW_STOP : FLOW_ON;
	}
}

bool instruction_is_padding(const ZydisDecodedInstruction *info)
{
	return info->mnemonic == ZYDIS_MNEMONIC_NOP || info->mnemonic == ZYDIS_MNEMONIC_INT3;
}

bool instruction_is_prefetch(const struct instruction *instruction)
{
	return instruction->info.meta.category == ZYDIS_CATEGORY_PREFETCH ||
	       instruction->info.meta.category == ZYDIS_CATEGORY_PREFETCHWT1;
}

static bool accesses_memory(const struct instruction *instruction, const ZydisDecodedOperand *operand)
{
	return operand->type == ZYDIS_OPERAND_TYPE_MEMORY &&
	       (operand->mem.type == ZYDIS_MEMOP_TYPE_MEM || operand->mem.type == ZYDIS_MEMOP_TYPE_VSIB) &&
	       instruction->info.mnemonic != ZYDIS_MNEMONIC_NOP && !instruction_is_prefetch(instruction);
}

const ZydisDecodedOperand *instruction_memory_operand(const struct instruction *instruction)
{
	for (unsigned i = 0; i < instruction->info.operand_count; i++)
		if (accesses_memory(instruction, &instruction->operands[i]))
			return &instruction->operands[i];
	return NULL;
}

static bool is_simd_register(const ZydisDecodedOperand *operand)
{
	if (operand->type != ZYDIS_OPERAND_TYPE_REGISTER)
		return false;
	ZydisRegisterClass class = ZydisRegisterGetClass(operand->reg.value);
	return class == ZYDIS_REGCLASS_MMX || class == ZYDIS_REGCLASS_XMM || class == ZYDIS_REGCLASS_YMM ||
	       class == ZYDIS_REGCLASS_ZMM;
}

/* How many bytes it works on side by side; 0 if it names no SIMD register. */
static unsigned simd_bytes(const struct instruction *instruction, unsigned traits)
{
	unsigned widest = 0, narrowest = UINT16_MAX, in_memory = 0;

	for (unsigned i = 0; i < instruction->info.operand_count_visible; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		if (is_simd_register(operand)) {
			widest = MAX(widest, register_bits(operand->reg.value));
			narrowest = MIN(narrowest, register_bits(operand->reg.value));
		} else if (operand->type == ZYDIS_OPERAND_TYPE_MEMORY) {
			in_memory = operand->size;
		}
	}
	if (!widest)
		return 0;
	if (traits & NARROW)
		return (in_memory ? in_memory : narrowest) / 8;
	/* A broadcast operand hides how wide the source of a narrowing conversion is. */
	return MAX(MAX(widest, in_memory), traits & RESIZES ? instruction->info.avx.vector_length : 0U) / 8;
}

static bool has_write_mask(const struct instruction *instruction)
{
	ZydisMaskMode mode = instruction->info.avx.mask.mode;

	return instruction->info.avx.mask.reg > ZYDIS_REGISTER_K0 &&
	       (mode == ZYDIS_MASK_MODE_MERGING || mode == ZYDIS_MASK_MODE_ZEROING);
}

static bool sources_are_one_register(const struct instruction *instruction)
{
	const ZydisDecodedOperand *last = &instruction->operands[instruction->info.operand_count_visible - 1];

	return is_simd_register(last) && is_simd_register(last - 1) && last->reg.value == last[-1].reg.value;
}

static bool is_scalar_idiom(const struct instruction *instruction, unsigned traits, unsigned bytes)
{
	return (traits & FLOAT_LOGIC && bytes == 16) || (traits & CANCELS && sources_are_one_register(instruction)) ||
	       (traits & COPIES && !instruction_memory_operand(instruction) && !has_write_mask(instruction));
}

/* vpgatherqd and vgatherdpd have fewer indices than results, or the reverse. */
static unsigned index_count(const struct instruction *instruction, const ZydisDecodedOperand *memory)
{
	bool quadword_indices = instruction->info.opcode & 1;

	return register_bits(memory->mem.index) / (quadword_indices ? 64 : 32);
}

static void classify_simd(const struct instruction *instruction, struct instruction_class *class)
{
	struct mnemonic_facts facts = facts_of(instruction->info.mnemonic);
	const ZydisDecodedOperand *memory = instruction_memory_operand(instruction);
	unsigned bytes = simd_bytes(instruction, facts.traits);

	class->flops_per_element = facts.traits & TWO_FLOPS ? 2 : facts.traits & ONE_FLOP ? 1 : 0;
	class->masked = has_write_mask(instruction) || facts.traits & SIGN_MASKED;
	if (facts.traits & SCALAR || bytes <= facts.element_bytes || is_scalar_idiom(instruction, facts.traits, bytes))
		return;
	class->vector = true;
	class->arithmetic = !(facts.traits & MOVES);
	class->fma = facts.traits & FUSED;
	class->element_bytes = facts.element_bytes;
	class->elements = bytes / facts.element_bytes;
	if (memory && memory->mem.type == ZYDIS_MEMOP_TYPE_VSIB) {
		class->elements = MIN(class->elements, index_count(instruction, memory));
		class->load_bytes *= class->elements;
		class->store_bytes *= class->elements;
	}
	if (!class->load_bytes)
		return;
	if (instruction->info.avx.broadcast.mode && !instruction->info.avx.broadcast.is_static)
		class->load_elements = 1;
	else if (facts.traits & RESIZES)
		class->load_elements = class->elements;
	else
		class->load_elements = MAX(class->load_bytes / facts.element_bytes, 1);
}

struct instruction_class instruction_classify(const struct instruction *instruction)
{
	struct instruction_class class = {.elements = 1};
	bool simd = instruction->info.meta.isa_ext == ZYDIS_ISA_EXT_X87;

	for (unsigned i = 0; i < instruction->info.operand_count; i++) {
		const ZydisDecodedOperand *operand = &instruction->operands[i];

		simd = simd || is_simd_register(operand);
		if (!accesses_memory(instruction, operand))
			continue;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_READ)
			class.load_bytes += operand->size / 8;
		if (operand->actions & ZYDIS_OPERAND_ACTION_MASK_WRITE)
			class.store_bytes += operand->size / 8;
	}
	if (simd)
		classify_simd(instruction, &class);
	return class;
}
