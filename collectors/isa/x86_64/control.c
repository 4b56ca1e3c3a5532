#include "collectors/isa/control.h"

#include "collectors/isa/x86_64/instruction.h"

/* In the ModRM and SIB bytes */
enum { MODE_NO_DISPLACEMENT = 0, MODE_REGISTER = 3, FOLLOWED_BY_SIB = 4, NO_BASE = 5, SCALE_OF_FOUR = 2 };

static uint8_t register_number(unsigned low_bits, unsigned extension)
{
	return 1 + low_bits + 8 * extension;
}

static void read_memory_operand(const ZydisDecodedInstruction *info, struct control *control)
{
	bool no_displacement = info->raw.modrm.mod == MODE_NO_DISPLACEMENT;

	if (no_displacement && info->raw.modrm.rm == NO_BASE) {
		uint64_t place = control->address + info->length + info->raw.disp.value;

		if (control->flow != FLOW_ON) {
			control->slot = place;
		} else if (info->mnemonic == ZYDIS_MNEMONIC_LEA) {
			control->table = place;
			control->table_register = register_number(info->raw.modrm.reg, info->raw.rex.R);
		}
	} else if (info->raw.modrm.rm == FOLLOWED_BY_SIB && info->raw.sib.scale >= SCALE_OF_FOUR &&
		   info->mnemonic != ZYDIS_MNEMONIC_LEA) {
		if (no_displacement && info->raw.sib.base == NO_BASE)
			control->table = info->raw.disp.value;
		else
			control->table_register = register_number(info->raw.sib.base, info->raw.rex.B);
	}
}

struct control isa_control(const unsigned char *code, size_t size, uint64_t address)
{
	struct control control = {.address = address, .size = 1, .flow = FLOW_UNKNOWN};
	ZydisDecodedInstruction info;
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	if (!ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, code, size, &info)))
		return control;
	control.size = info.length;
	control.flow = instruction_flow(&info);
	control.padding = instruction_is_padding(&info);
	if (control.flow != FLOW_ON && info.raw.imm[0].is_relative)
		control.target = address + info.length + info.raw.imm[0].value.s;
	else if (info.attributes & ZYDIS_ATTRIB_HAS_MODRM && info.raw.modrm.mod != MODE_REGISTER && !control.padding &&
		 info.encoding == ZYDIS_INSTRUCTION_ENCODING_LEGACY)
		read_memory_operand(&info, &control);
	return control;
}

const char *isa_control_unsupported(void)
{
	return NULL;
}
