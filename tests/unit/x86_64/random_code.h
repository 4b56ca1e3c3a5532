/* Seeded random instructions and machine states. */
#pragma once

#include "collectors/isa/x86_64/instruction.h"
#include "collectors/replay/x86_64/interpreter/interpreter.h"

struct random {
	uint64_t state;
};

uint64_t random_next(struct random *random);
unsigned random_below(struct random *random, unsigned bound);
/* Often a value at the edge of some type, or an ordinary floating-point number. */
uint64_t random_word(struct random *random);
void random_fill(struct random *random, void *memory, size_t size);
/* Any valid instruction, with every encoding well represented. `bytes` holds ZYDIS_MAX_INSTRUCTION_LENGTH. */
void random_instruction(struct random *random, unsigned char *bytes, struct instruction *instruction);
/* Replaces the flags and the general, x87, vector and mask registers. */
void random_registers(struct random *random, struct machine_state *state);
/* The environment variable PFTOP_TEST_ROUNDS multiplies the number of cases. */
unsigned random_rounds(void);
