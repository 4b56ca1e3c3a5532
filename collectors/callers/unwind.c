#include "collectors/callers/unwind.h"

#include "collectors/callers/call_site.h"
#include "collectors/callers/step.h"
#include "symbols/frame_table.h"

#include <string.h>

#define STEP_LIMIT 4096
/* What a search costs, in steps. */
#define WORDS_IN_A_STEP 64
#define STEPS_FOR_READING_CODE 8
#define HIGHEST_CODE_ADDRESS (UINT64_C(1) << 47)

static const struct symbol signal_symbol = {FUNCTION_SIGNAL, ""}, inferred_symbol = {FUNCTION_INFERRED, ""};

struct walk {
	struct address_spaces *spaces;
	pid_t pid;
	struct stack_memory memory;
	struct cursor cursor;
	bool inferring; /* it has met code in a file that has no rules, and need not have kept a frame pointer */
};

enum outcome {
	GOES_ON,
	LACKS_RULES, /* for the first time; the cursor has not moved */
	REACHED_START,
	REACHED_END_OF_CHAIN, /* of frame pointers, in code with no rules: so that code does keep them */
	LOST,
};

static bool at_signal_return(const struct walk *walk)
{
	return register_layout.signal_return &&
	       !strcmp(address_spaces_locate(walk->spaces, walk->pid, walk->cursor.address).symbol->name,
		       register_layout.signal_return);
}

static bool at_end_of_chain(const struct cursor *cursor)
{
	uint64_t link;

	return register_get(&cursor->registers, register_layout.frame_pointer, &link) && !link;
}

static enum outcome outcome_of(struct walk *walk, enum step step)
{
	if (step != STEP_TAKEN)
		return step == STEP_AT_START ? REACHED_START : LOST;
	walk->cursor.address &= register_layout.address_bits;
	return address_spaces_is_code(walk->spaces, walk->pid, walk->cursor.address) ? GOES_ON : LOST;
}

/* Moves on from the frame that is at this address to its caller. */
static enum outcome leave_frame(struct walk *walk, uint64_t address)
{
	uint64_t in_file;
	struct frame_table *table = address_spaces_frame_table(walk->spaces, walk->pid, address, &in_file);
	Dwarf_Frame *rules = table ? frame_table_find(table, in_file) : NULL;

	if (rules)
		return outcome_of(walk, step_by_rules(&walk->cursor, &walk->memory, rules));
	if (at_signal_return(walk))
		return outcome_of(walk, step_over_signal(&walk->cursor, &walk->memory));
	if (table && frame_table_is_entry(table, in_file))
		return REACHED_START;
	if (table && !walk->inferring)
		return LACKS_RULES;
	/* Not in generated code, which may keep anything in that register. */
	if (table && at_end_of_chain(&walk->cursor))
		return REACHED_END_OF_CHAIN;
	return outcome_of(walk, step_by_frame_pointer(&walk->cursor, &walk->memory));
}

static void add_frame(struct unwound *unwound, const struct symbol *symbol)
{
	if (unwound->depth < STACK_DEPTH_LIMIT && (!unwound->depth || symbol != unwound->symbols[unwound->depth - 1]))
		unwound->symbols[unwound->depth++] = symbol;
}

static enum outcome follow(struct walk *walk, struct unwound *unwound)
{
	enum outcome outcome = GOES_ON;

	while (outcome == GOES_ON) {
		/* A call may be the last instruction of its function. */
		uint64_t address = walk->cursor.address - !walk->cursor.interrupted;

		if (++unwound->steps > STEP_LIMIT || unwound->depth == STACK_DEPTH_LIMIT)
			return LOST;
		outcome = leave_frame(walk, address);
		bool signal = outcome == GOES_ON && walk->cursor.interrupted && unwound->depth;
		add_frame(unwound,
			  signal ? &signal_symbol : address_spaces_locate(walk->spaces, walk->pid, address).symbol);
	}
	return outcome;
}

/* Replaces the frames beyond `depth`. */
static enum outcome follow_frame_pointer(struct walk walk, struct unwound *unwound, size_t depth, bool marked)
{
	unwound->depth = depth;
	if (outcome_of(&walk, step_by_frame_pointer(&walk.cursor, &walk.memory)) != GOES_ON)
		return LOST;
	if (marked)
		add_frame(unwound, &inferred_symbol);
	return follow(&walk, unwound);
}

static bool has_rules(const struct walk *walk, uint64_t address)
{
	uint64_t in_file;
	struct frame_table *table = address_spaces_frame_table(walk->spaces, walk->pid, address, &in_file);

	return table && frame_table_find(table, in_file);
}

/* The stack also holds what earlier calls left there, but most of those went straight to code that has rules. */
static bool may_return_from_code_without_rules(const struct walk *walk, uint64_t address, struct unwound *unwound)
{
	unsigned char code[CALL_SITE_BYTES + 1];
	int64_t distance;
	size_t before;

	if (!address || address >= HIGHEST_CODE_ADDRESS || !has_rules(walk, address - 1))
		return false;
	unwound->steps += STEPS_FOR_READING_CODE;
	if (!address_spaces_read_code(walk->spaces, walk->pid, address, CALL_SITE_BYTES, 1, code, &before) ||
	    before != CALL_SITE_BYTES)
		return false;
	enum call_kind kind = call_ending(code, &distance);
	if (kind != CALL_DIRECT)
		return kind == CALL_INDIRECT;
	return !has_rules(walk, address + distance) ||
	       !strcmp(address_spaces_locate(walk->spaces, walk->pid, address + distance).symbol->name, "[plt]");
}

/* Seeks the nearest return address from which the rules lead all the way to the thread's start. */
static bool search_stack(const struct walk *from, struct unwound *unwound, size_t depth)
{
	uint64_t slot, word, end = from->memory.start + from->memory.copy->size;

	if (!register_layout.frame_record_on_top ||
	    !register_get(&from->cursor.registers, register_layout.stack_pointer, &slot))
		return false;
	for (; slot < end && unwound->steps < STEP_LIMIT && stack_memory_read(&from->memory, slot, &word);
	     slot += WORD_BYTES) {
		unwound->steps += slot / WORD_BYTES % WORDS_IN_A_STEP == 0;
		if (!may_return_from_code_without_rules(from, word, unwound))
			continue;
		struct walk walk = *from;
		walk.cursor.address = word;
		walk.cursor.interrupted = false;
		register_set(&walk.cursor.registers, register_layout.stack_pointer, slot + WORD_BYTES);
		unwound->depth = depth;
		add_frame(unwound, &inferred_symbol);
		if (follow(&walk, unwound) == REACHED_START)
			return true;
	}
	return false;
}

/* Returns whether the stack is complete. */
static bool infer_callers(struct walk *walk, struct unwound *unwound)
{
	size_t depth = unwound->depth;

	walk->inferring = true;
	enum outcome by_pointer = follow_frame_pointer(*walk, unwound, depth, false);
	if (by_pointer == REACHED_END_OF_CHAIN || search_stack(walk, unwound, depth))
		return true;
	return follow_frame_pointer(*walk, unwound, depth, by_pointer == REACHED_START) == REACHED_START;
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
	unwound->depth = unwound->steps = 0;
	unwound->complete = false;
	if (!copy->registers) {
		add_frame(unwound, address_spaces_locate(spaces, pid, address).symbol);
		return;
	}
	struct walk walk = begin_walk(spaces, pid, address, copy);
	enum outcome outcome = follow(&walk, unwound);
	unwound->complete = outcome == LACKS_RULES ? infer_callers(&walk, unwound) : outcome == REACHED_START;
}
