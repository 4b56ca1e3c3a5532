/* One instruction as a person reads it. One implementation per architecture. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum flow {
	FLOW_ON,
	FLOW_BRANCH, /* goes on or jumps */
	FLOW_JUMP,
	FLOW_CALL,
	FLOW_RETURN,
	FLOW_STOP,
	FLOW_UNKNOWN, /* not decoded */
};

struct operation {
	uint8_t size;
	enum flow flow;
	uint64_t target; /* of a jump or call that names it; otherwise 0 */
	uint64_t slot;	 /* where a jump or call reads its target, if that place is fixed; otherwise 0 */
	bool padding;
	bool scalar_float;
	uint16_t elements; /* more than 1 exactly for a vector instruction */
	uint16_t bits;	   /* of all its elements; 0 unless it is a vector or scalar floating-point instruction */
	uint16_t load_bytes, store_bytes;
};

/* Whether code for this ELF machine type can be disassembled. */
bool isa_disassembles(unsigned machine);
/* The instruction's text, to free; NULL if the bytes are none. */
char *isa_disassemble(const unsigned char *code, size_t size, uint64_t address, struct operation *operation);
