/* The ways from one frame to its caller's. */
#pragma once

#include "collectors/stacks/expression.h"

#define WORD_BYTES sizeof(uint64_t)

struct cursor {
	struct registers registers;
	uint64_t address;
	bool interrupted; /* so the address is that of an instruction, and not of the one after a call */
};

enum step { STEP_TAKEN, STEP_AT_START, STEP_OFF_THE_COPY, STEP_LOST };

/* Whether the frame's top is a fixed number of bytes above the stack pointer, and not found by another register. */
bool rules_give_frame_size(Dwarf_Frame *rules, uint64_t *bytes);
bool rules_end_the_stack(Dwarf_Frame *rules);

enum step step_by_rules(struct cursor *cursor, const struct stack_memory *memory, Dwarf_Frame *rules);
enum step step_by_frame_pointer(struct cursor *cursor, const struct stack_memory *memory);
/* From register_layout.signal_return. */
enum step step_over_signal(struct cursor *cursor, const struct stack_memory *memory);
