#include "collectors/stacks/call_site.h"

#include <Zydis/Zydis.h>
#include <stdbool.h>

#define DIRECT_CALL_BYTES 5
#define SLOT_CALL_BYTES 6
#define RM_RELATIVE_TO_RIP 5

static bool decodes_as_call(const unsigned char *end, size_t length, ZydisDecodedInstruction *instruction)
{
	ZydisDecoder decoder;

	ZydisDecoderInit(&decoder, ZYDIS_MACHINE_MODE_LONG_64, ZYDIS_STACK_WIDTH_64);
	return ZYAN_SUCCESS(ZydisDecoderDecodeInstruction(&decoder, NULL, end - length, length, instruction)) &&
	       instruction->mnemonic == ZYDIS_MNEMONIC_CALL && instruction->length == length;
}

/* Read backwards, code can be several things; a direct call is the likeliest. */
enum call_kind call_ending(const unsigned char code[CALL_SITE_BYTES], int64_t *distance)
{
	ZydisDecodedInstruction call;

	if (decodes_as_call(code + CALL_SITE_BYTES, DIRECT_CALL_BYTES, &call) && call.raw.imm[0].is_relative) {
		*distance = call.raw.imm[0].value.s;
		return CALL_DIRECT;
	}
	if (decodes_as_call(code + CALL_SITE_BYTES, SLOT_CALL_BYTES, &call) && !call.raw.modrm.mod &&
	    call.raw.modrm.rm == RM_RELATIVE_TO_RIP)
		*distance = call.raw.disp.value;
	for (size_t length = 2; length <= CALL_SITE_BYTES; length++)
		if (decodes_as_call(code + CALL_SITE_BYTES, length, &call))
			return CALL_INDIRECT;
	return CALL_NONE;
}

bool call_ending_through_register(const unsigned char code[CALL_SITE_BYTES], unsigned *number)
{
	/* From the order of the encoding to DWARF's. */
	static const unsigned char numbers[] = {0, 2, 1, 3, 7, 6, 4, 5, 8, 9, 10, 11, 12, 13, 14, 15};
	ZydisDecodedInstruction call;

	for (size_t length = 3; length >= 2; length--)
		if (decodes_as_call(code + CALL_SITE_BYTES, length, &call) && call.raw.modrm.mod == 3) {
			*number = numbers[8 * call.raw.rex.B + call.raw.modrm.rm];
			return true;
		}
	return false;
}
