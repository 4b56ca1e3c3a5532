/* What one instruction does to the flow of control; much faster than disassembly. One implementation per architecture.
 */
#pragma once

#include "collectors/isa/disassembly.h"

#define NO_REGISTER 0

struct control {
	uint64_t address;
	uint64_t target, slot; /* as in struct operation */
	/* What may lead to a jump table: its address, and the register that this is put in or read through. */
	uint64_t table;
	uint8_t table_register;
	uint8_t size; /* at least 1 */
	bool padding;
	enum flow flow;
};

static inline bool control_jumps(const struct control *control)
{
	return control->flow == FLOW_JUMP || control->flow == FLOW_BRANCH;
}

/* `size` is at least 1. */
struct control isa_control(const unsigned char *code, size_t size, uint64_t address);
/* NULL, or a sentence on why no loops can be found on this architecture. */
const char *isa_control_unsupported(void);
