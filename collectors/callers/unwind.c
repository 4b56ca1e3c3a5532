#include "collectors/callers/unwind.h"

#include "collectors/callers/expression.h"
#include "symbols/frame_table.h"

#include <dwarf.h>
#include <string.h>

#define STEP_LIMIT 4096
#define WORD_BYTES sizeof(uint64_t)

struct cursor {
	struct registers registers;
	uint64_t address;
	bool interrupted; /* so the address is that of an instruction, and not of the one after a call */
};

enum step { STEP_TAKEN, STEP_AT_START, STEP_LOST };
enum recovery { RECOVERED, NOT_SAVED, UNDEFINED, UNREADABLE };

static const struct symbol signal_symbol = {"[signal]", ""};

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

static enum step step_by_frame_pointer(struct cursor *cursor, const struct stack_memory *memory)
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

static enum step step_by_rules(struct cursor *cursor, const struct stack_memory *memory, Dwarf_Frame *rules)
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
	if (!placed || recovery == UNREADABLE ||
	    (recovery == NOT_SAVED && !register_get(&cursor->registers, return_column, &address)))
		return STEP_LOST;
	/* Only a function that has called nothing can do without a frame, and only a signal changes stacks. */
	if (!signal && inputs.frame_address < stack_pointer + !cursor->interrupted)
		return STEP_LOST;
	*cursor = (struct cursor){recover_registers(rules, signal ? UINT32_MAX : register_layout.preserved, &inputs),
				  address, signal};
	return address ? STEP_TAKEN : STEP_AT_START;
}

static enum step step_over_signal(struct cursor *cursor, const struct stack_memory *memory)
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

struct walk {
	struct address_spaces *spaces;
	pid_t pid;
	struct stack_memory memory;
	struct cursor cursor;
	bool trusting; /* that code in a file kept a frame pointer; if it did not, callers were passed over */
};

static bool at_signal_return(const struct walk *walk)
{
	return register_layout.signal_return &&
	       !strcmp(address_spaces_locate(walk->spaces, walk->pid, walk->cursor.address).symbol->name,
		       register_layout.signal_return);
}

/* Generated code may keep anything in the frame pointer's register, so only a file's code ends a chain with 0. */
static enum step step_without_rules(struct walk *walk, bool in_file)
{
	uint64_t link;

	if (in_file && walk->trusting && register_get(&walk->cursor.registers, register_layout.frame_pointer, &link) &&
	    !link)
		return STEP_AT_START;
	walk->trusting |= in_file;
	return step_by_frame_pointer(&walk->cursor, &walk->memory);
}

/* Names the cursor's frame, and moves on to its caller. */
static enum step visit(struct walk *walk, const struct symbol **symbol)
{
	struct cursor *cursor = &walk->cursor;
	/* A call may be the last instruction of its function. */
	uint64_t address = cursor->address - !cursor->interrupted, in_file;
	struct frame_table *table = address_spaces_frame_table(walk->spaces, walk->pid, address, &in_file);
	Dwarf_Frame *rules = table ? frame_table_find(table, in_file) : NULL;
	enum step step;

	if (rules)
		step = step_by_rules(cursor, &walk->memory, rules);
	else if (at_signal_return(walk))
		step = step_over_signal(cursor, &walk->memory);
	else if (table && frame_table_is_entry(table, in_file))
		step = STEP_AT_START;
	else
		step = step_without_rules(walk, table);
	if (rules && step == STEP_AT_START && walk->trusting)
		step = STEP_LOST;
	bool signal = step == STEP_TAKEN && cursor->interrupted;
	*symbol = signal ? &signal_symbol : address_spaces_locate(walk->spaces, walk->pid, address).symbol;
	cursor->address &= register_layout.address_bits;
	return step == STEP_TAKEN && !address_spaces_is_code(walk->spaces, walk->pid, cursor->address) ? STEP_LOST
												       : step;
}

static struct walk begin_walk(struct address_spaces *spaces, pid_t pid, uint64_t address, const struct stack_copy *copy)
{
	const struct register_layout *layout = &register_layout;
	struct walk walk = {spaces, pid, .cursor = {.address = address, .interrupted = true}};
	const uint64_t *value = walk.cursor.registers.value;

	for (int i = 0; i < __builtin_popcountll(layout->sampled); i++)
		register_set(&walk.cursor.registers, layout->numbers[i], copy->registers[i]);
	walk.memory = stack_memory_of(copy, value[layout->stack_pointer], value[layout->frame_pointer]);
	return walk;
}

void unwind(struct address_spaces *spaces, pid_t pid, uint64_t address, const struct stack_copy *copy,
	    struct unwound *unwound)
{
	enum step step = copy->registers ? STEP_TAKEN : STEP_LOST;
	struct walk walk = copy->registers ? begin_walk(spaces, pid, address, copy) : (struct walk){0};

	unwound->symbols[0] = address_spaces_locate(spaces, pid, address).symbol;
	unwound->depth = 1;
	for (unwound->steps = 0;
	     step == STEP_TAKEN && unwound->steps < STEP_LIMIT && unwound->depth < STACK_DEPTH_LIMIT;
	     unwound->steps++) {
		const struct symbol *symbol;

		step = visit(&walk, &symbol);
		if (unwound->steps && symbol != unwound->symbols[unwound->depth - 1])
			unwound->symbols[unwound->depth++] = symbol;
	}
	unwound->complete = step == STEP_AT_START;
}
