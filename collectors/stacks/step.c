#include "collectors/stacks/step.h"

#include <dwarf.h>

enum recovery { RECOVERED, NOT_SAVED, UNDEFINED, UNREADABLE };

static enum recovery recover(Dwarf_Frame *rules, int number, const struct expression_inputs *inputs, uint64_t *value)
{
	Dwarf_Op room[3], *operations;
	size_t count;

	if (dwarf_frame_register(rules, number, room, &operations, &count))
		return UNREADABLE;
	if (!count)
		return operations ? UNDEFINED : NOT_SAVED;
	if (!expression_value(operations, count, inputs, value))
		return UNREADABLE;
	if (operations[count - 1].atom == DW_OP_stack_value || operations[count - 1].atom == DW_OP_regx)
		return RECOVERED;
	/* An epilogue's rules still name the slots that it has popped. */
	if (*value < inputs->memory->start)
		return NOT_SAVED;
	return stack_memory_read(inputs->memory, *value, value) ? RECOVERED : UNREADABLE;
}

/* libdw takes rbx to be undefined wherever it is not saved, so that counts as unchanged too. */
static struct registers recover_registers(Dwarf_Frame *rules, uint32_t wanted, const struct expression_inputs *inputs)
{
	struct registers outer = {0};

	for (; wanted; wanted &= wanted - 1) {
		int number = __builtin_ctz(wanted);
		uint64_t value;
		enum recovery recovery = recover(rules, number, inputs, &value);

		if (recovery == RECOVERED ||
		    (recovery != UNREADABLE && register_get(inputs->registers, number, &value)))
			register_set(&outer, number, value);
	}
	register_set(&outer, register_layout.stack_pointer, inputs->frame_address);
	return outer;
}

bool rules_give_frame_size(Dwarf_Frame *rules, uint64_t *bytes)
{
	Dwarf_Op *operations;
	size_t count;

	if (dwarf_frame_cfa(rules, &operations, &count) || count != 1 || operations->atom != DW_OP_bregx ||
	    operations->number != register_layout.stack_pointer)
		return false;
	*bytes = operations->number2;
	return true;
}

bool rules_end_the_stack(Dwarf_Frame *rules)
{
	Dwarf_Op room[3], *operations;
	size_t count;

	return !dwarf_frame_register(rules, dwarf_frame_info(rules, NULL, NULL, NULL), room, &operations, &count) &&
	       !count && operations;
}

enum step step_by_frame_pointer(struct cursor *cursor, const struct stack_memory *memory)
{
	const struct register_layout *layout = &register_layout;
	uint64_t link, next_link, lowest = memory->start;

	register_get(&cursor->registers, layout->stack_pointer, &lowest);
	if (!register_get(&cursor->registers, layout->frame_pointer, &link) || link < lowest || link % WORD_BYTES ||
	    !stack_memory_read(memory, link, &next_link) ||
	    !stack_memory_read(memory, link + WORD_BYTES, &cursor->address) || next_link == link)
		return STEP_LOST;
	cursor->interrupted = false;
	cursor->registers.known = 0;
	register_set(&cursor->registers, layout->frame_pointer, next_link);
	if (layout->frame_record_on_top)
		register_set(&cursor->registers, layout->stack_pointer, link + 2 * WORD_BYTES);
	return STEP_TAKEN;
}

enum step step_by_rules(struct cursor *cursor, const struct stack_memory *memory, Dwarf_Frame *rules)
{
	struct expression_inputs inputs = {&cursor->registers, memory, 0};
	uint64_t stack_pointer, address;
	Dwarf_Op *operations;
	size_t count;
	bool signal = false;
	int return_column = dwarf_frame_info(rules, NULL, NULL, &signal);
	bool placed = !dwarf_frame_cfa(rules, &operations, &count) &&
		      expression_value(operations, count, &inputs, &inputs.frame_address);
	enum recovery recovery = recover(rules, return_column, &inputs, &address);

	if (recovery == UNDEFINED)
		return STEP_AT_START;
	if (!register_get(&cursor->registers, register_layout.stack_pointer, &stack_pointer))
		return step_by_frame_pointer(cursor, memory);
	if (placed && recovery == UNREADABLE)
		return STEP_OFF_THE_COPY;
	if (!placed || (recovery == NOT_SAVED && !register_get(&cursor->registers, return_column, &address)))
		return STEP_LOST;
	/* Only a function that has called nothing can do without a frame, and only a signal changes stacks. */
	if (!signal && inputs.frame_address < stack_pointer + !cursor->interrupted)
		return STEP_LOST;
	*cursor = (struct cursor){recover_registers(rules, signal ? UINT32_MAX : register_layout.preserved, &inputs),
				  address, signal};
	return address ? STEP_TAKEN : STEP_AT_START;
}

enum step step_over_signal(struct cursor *cursor, const struct stack_memory *memory)
{
	uint64_t slot, value;

	if (!register_get(&cursor->registers, register_layout.stack_pointer, &slot))
		return STEP_LOST;
	slot += register_layout.signal_context;
	for (unsigned number = 0; number < REGISTER_LIMIT; number++, slot += WORD_BYTES)
		if (stack_memory_read(memory, slot, &value))
			register_set(&cursor->registers, number, value);
	cursor->interrupted = true;
	return stack_memory_read(memory, slot, &cursor->address) ? STEP_TAKEN : STEP_LOST;
}
