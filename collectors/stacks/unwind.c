#include "collectors/stacks/unwind.h"

#include "collectors/stacks/call_site.h"
#include "collectors/stacks/code_facts.h"
#include "collectors/stacks/step.h"
#include "symbols/frame_table.h"

#include <string.h>
#include <sys/param.h>

#define STEP_LIMIT 4096
/* What a search costs, in steps. */
#define WORDS_IN_A_STEP 64
#define STEPS_FOR_A_READ 8
#define LONG_STACK_LIMIT 256
#define FRAME_GROWTH_LIMIT (64 << 10)
#define HIGHEST_CODE_ADDRESS (UINT64_C(1) << 47)

static const struct symbol signal_symbol = {FUNCTION_SIGNAL, ""}, inferred_symbol = {FUNCTION_INFERRED, ""};

struct walk {
	struct address_spaces *spaces;
	pid_t pid;
	struct stack_memory memory;
	struct cursor cursor;
	struct unwinder *unwinder; /* for the trail */
	size_t watched_depth;
	uint64_t watched_address; /* to which the frame below that depth returns */
	bool inferring; /* it has met code in a file that has no rules, and need not have kept a frame pointer */
};

enum outcome {
	GOES_ON,
	LACKS_RULES, /* for the first time; the cursor has not moved */
	REACHED_START,
	LEFT_THE_COPY,
	REACHED_END_OF_CHAIN, /* of frame pointers, in code with no rules: so that code does keep them */
	LOST,
};

static const struct symbol *symbol_at(const struct walk *walk, uint64_t address)
{
	return address_spaces_locate(walk->spaces, walk->pid, address).symbol;
}

static bool at_signal_return(const struct walk *walk)
{
	return register_layout.signal_return &&
	       !strcmp(symbol_at(walk, walk->cursor.address)->name, register_layout.signal_return);
}

static bool at_end_of_chain(const struct cursor *cursor)
{
	uint64_t link;

	return register_get(&cursor->registers, register_layout.frame_pointer, &link) && !link;
}

static enum outcome outcome_of(struct walk *walk, enum step step)
{
	if (step != STEP_TAKEN)
		return step == STEP_AT_START ? REACHED_START : step == STEP_OFF_THE_COPY ? LEFT_THE_COPY : LOST;
	walk->cursor.address &= register_layout.address_bits;
	return address_spaces_is_code(walk->spaces, walk->pid, walk->cursor.address) ? GOES_ON : LOST;
}

static void find_frame_pointer(struct walk *walk, Dwarf_Frame *rules, uint64_t address);

static bool has_rules(const struct walk *walk, uint64_t address)
{
	uint64_t in_file;
	struct frame_table *table = address_spaces_frame_table(walk->spaces, walk->pid, address, &in_file);

	return table && frame_table_find(table, in_file);
}

/* A call through the PLT counts as indirect. */
static enum call_kind call_before(const struct walk *walk, uint64_t address, uint64_t *target)
{
	unsigned char code[CALL_SITE_BYTES + 1];
	int64_t distance = 0;
	size_t before;

	if (!address_spaces_read_code(walk->spaces, walk->pid, address, CALL_SITE_BYTES, 1, code, &before) ||
	    before != CALL_SITE_BYTES)
		return CALL_NONE;
	enum call_kind kind = call_ending(code, &distance);
	*target = address + distance;
	return kind == CALL_DIRECT && !strcmp(symbol_at(walk, *target)->name, "[plt]") ? CALL_INDIRECT : kind;
}

/* makecontext() has a coroutine return to the first instruction of a routine that no call has left. */
static bool at_start_of_coroutine(const struct walk *walk)
{
	return !walk->cursor.interrupted && has_rules(walk, walk->cursor.address) &&
	       call_before(walk, walk->cursor.address, &(uint64_t){0}) == CALL_NONE;
}

/* Moves on from the frame that is at this address to its caller. */
static enum outcome leave_frame(struct walk *walk, uint64_t address)
{
	uint64_t in_file;
	struct frame_table *table = address_spaces_frame_table(walk->spaces, walk->pid, address, &in_file);
	Dwarf_Frame *rules = table ? frame_table_find(table, in_file) : NULL;

	if (rules && walk->memory.copy->only_stack_pointer)
		find_frame_pointer(walk, rules, address);
	if (rules)
		return outcome_of(walk, step_by_rules(&walk->cursor, &walk->memory, rules));
	if (at_signal_return(walk))
		return outcome_of(walk, step_over_signal(&walk->cursor, &walk->memory));
	if (table && (frame_table_is_entry(table, in_file) || at_start_of_coroutine(walk)))
		return REACHED_START;
	if (table && !walk->inferring)
		return LACKS_RULES;
	/* Not in generated code, which may keep anything in that register. */
	if (table && at_end_of_chain(&walk->cursor))
		return REACHED_END_OF_CHAIN;
	return outcome_of(walk, step_by_frame_pointer(&walk->cursor, &walk->memory));
}

static void add_frame(struct unwound *unwound, const struct symbol *symbol, uint64_t address)
{
	if (unwound->depth == STACK_DEPTH_LIMIT || (unwound->depth && symbol == unwound->symbols[unwound->depth - 1]))
		return;
	unwound->addresses[unwound->depth] = address;
	unwound->frame_tops[unwound->depth] = 0;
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
		walk->unwinder->trail[unwound->depth] = (struct frame_registers){address, walk->cursor.registers};
		walk->unwinder->trail_length = unwound->depth + 1;
		if (unwound->depth == walk->watched_depth)
			walk->watched_address = walk->cursor.address;
		outcome = leave_frame(walk, address);
		bool signal = outcome == GOES_ON && walk->cursor.interrupted && unwound->depth;
		add_frame(unwound, signal ? &signal_symbol : symbol_at(walk, address), address);
		register_get(&walk->cursor.registers, register_layout.stack_pointer,
			     &unwound->frame_tops[unwound->depth - 1]);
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
		add_frame(unwound, &inferred_symbol, 0);
	return follow(&walk, unwound);
}

static uint64_t least_below_frame_pointer(const struct walk *walk, uint64_t address)
{
	uint64_t into = address_spaces_locate(walk->spaces, walk->pid, address).into_function;
	unsigned char code[PROLOGUE_BYTES];
	size_t at;

	if (into == UINT64_MAX)
		return 0;
	size_t size = address_spaces_read_code(walk->spaces, walk->pid, address - into, 0, MIN(into, sizeof(code)),
					       code, &at);
	return code_prologue(code, size).below_frame_pointer;
}

/*
 * Unless a callee has saved it, the frame pointer of a thread that is read from outside is not known. The prologue
 * tells how far above the stack pointer it is. Where the frame has grown since, it is below the nearest return address
 * from a call of this very function, or failing that, from any indirect call.
 */
static void find_frame_pointer(struct walk *walk, Dwarf_Frame *rules, uint64_t address)
{
	struct registers *registers = &walk->cursor.registers;
	uint64_t least, word, target, found = 0;

	if (!register_layout.frame_record_on_top || register_get(registers, register_layout.frame_pointer, &word) ||
	    rules_give_frame_size(rules, &word) || !register_get(registers, register_layout.stack_pointer, &least))
		return;
	least += least_below_frame_pointer(walk, address);
	for (uint64_t slot = least;
	     slot - least < FRAME_GROWTH_LIMIT && stack_memory_read(&walk->memory, slot + WORD_BYTES, &word);
	     slot += WORD_BYTES) {
		enum call_kind kind =
			word && word < HIGHEST_CODE_ADDRESS ? call_before(walk, word, &target) : CALL_NONE;
		bool sure =
			kind != CALL_NONE &&
			(slot == least || (kind == CALL_DIRECT && symbol_at(walk, target) == symbol_at(walk, address)));

		found = sure || (kind == CALL_INDIRECT && !found) ? slot : found;
		if (sure)
			break;
	}
	if (found)
		register_set(registers, register_layout.frame_pointer, found);
}

/* The stack also holds what earlier calls left there, but most of those went straight to code that has rules. */
static bool may_return_from_code_without_rules(const struct walk *walk, uint64_t address, struct unwound *unwound)
{
	uint64_t target;

	if (!address || address >= HIGHEST_CODE_ADDRESS || !has_rules(walk, address - 1))
		return false;
	unwound->steps += STEPS_FOR_A_READ;
	enum call_kind kind = call_before(walk, address, &target);
	return kind == CALL_INDIRECT || (kind == CALL_DIRECT && !has_rules(walk, target));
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
		add_frame(unwound, &inferred_symbol, 0);
		/* Old data also leads to a return address of 0, so only a rule can say that the thread begins. */
		if (follow(&walk, unwound) == REACHED_START && walk.cursor.address)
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

static struct walk begin_walk(struct unwinder *unwinder, struct address_spaces *spaces, pid_t pid, uint64_t address,
			      const struct stack_copy *copy)
{
	const struct register_layout *layout = &register_layout;
	struct walk walk = {spaces, pid, .cursor = {.address = address, .interrupted = true}, unwinder};
	const uint64_t *value = walk.cursor.registers.value;

	for (int i = 0; i < __builtin_popcountll(layout->sampled); i++)
		register_set(&walk.cursor.registers, layout->numbers[i], copy->registers[i]);
	if (copy->only_stack_pointer)
		walk.cursor.registers.known = 1U << layout->stack_pointer;
	walk.memory = stack_memory_of(copy, value[layout->stack_pointer], value[layout->frame_pointer]);
	return walk;
}

struct long_stack {
	struct unwound unwound;
	bool callers_vary;
};

/* Returns whether the live stack goes on from the known frames with a call that fits. */
static bool complete_from_live_stack(struct unwinder *unwinder, struct walk walk, struct unwound *unwound)
{
	struct live_stack live = {.pid = walk.pid, .refused = unwinder->live_stacks_refused};
	struct unwound whole = {0};
	size_t known = unwound->depth;
	uint64_t target;

	walk.memory.live = &live;
	walk.watched_depth = known;
	bool complete = follow(&walk, &whole) == REACHED_START;
	unwinder->live_stacks_refused = live.refused;
	unwound->steps += whole.steps + (size_t)STEPS_FOR_A_READ * live.blocks_read;
	if (!complete || whole.depth <= known || whole.depth == STACK_DEPTH_LIMIT ||
	    memcmp(whole.symbols, unwound->symbols, known * sizeof(*whole.symbols)) != 0)
		return false;
	enum call_kind kind = call_before(&walk, walk.watched_address, &target);
	if (kind == CALL_NONE || (kind == CALL_DIRECT && symbol_at(&walk, target) != whole.symbols[known - 1]))
		return false;
	add_frame(unwound, &inferred_symbol, 0);
	for (size_t i = known; i < whole.depth; i++) {
		add_frame(unwound, whole.symbols[i], whole.addresses[i]);
		unwound->frame_tops[unwound->depth - 1] = whole.frame_tops[i];
	}
	return true;
}

static bool have_same_frames(const struct unwound *a, const struct unwound *b)
{
	return a->depth == b->depth && !memcmp(a->symbols, b->symbols, a->depth * sizeof(*a->symbols));
}

/* Calls that go to another function than the one below. Tail calls make some; frames that are left over make more. */
static size_t misfits_in(const struct walk *walk, const struct unwound *unwound)
{
	size_t misfits = 0;
	uint64_t target;

	for (size_t i = 1; i < unwound->depth; i++)
		misfits += unwound->addresses[i] && unwound->addresses[i - 1] &&
			   call_before(walk, unwound->addresses[i] + 1, &target) == CALL_DIRECT &&
			   symbol_at(walk, target) != unwound->symbols[i - 1];
	return misfits;
}

/*
 * The thread has run on since the sample, so the live stack may be that of a later call. Its callers stand in only
 * until a stack that begins the same way at the same place has others, which fit as well.
 */
static void complete_long_stack(struct unwinder *unwinder, const struct walk *start, struct unwound *unwound)
{
	uint64_t key[STACK_DEPTH_LIMIT + 2] = {start->pid, start->memory.start};
	size_t known = unwound->depth, key_size = (known + 2) * sizeof(*key);

	memcpy(key + 2, unwound->symbols, known * sizeof(*unwound->symbols));
	struct long_stack *last = map_find(&unwinder->long_stacks, key, key_size);
	if (last && last->callers_vary)
		return;
	bool is_believed = complete_from_live_stack(unwinder, *start, unwound);
	if (is_believed && last && !have_same_frames(&last->unwound, unwound)) {
		size_t misfits = misfits_in(start, unwound), earlier = misfits_in(start, &last->unwound);

		unwound->steps += STEPS_FOR_A_READ * (unwound->depth + last->unwound.depth);
		last->callers_vary = misfits == earlier;
		is_believed = misfits < earlier;
	}
	if (is_believed) {
		unwound->complete = true;
		if (!last && map_count(&unwinder->long_stacks) >= LONG_STACK_LIMIT)
			map_clear(&unwinder->long_stacks);
		*(struct long_stack *)map_obtain(&unwinder->long_stacks, key, key_size, sizeof(*last)) =
			(struct long_stack){*unwound};
	} else if (last && last->callers_vary) {
		unwound->depth = known;
	} else if (last) {
		memcpy(last->unwound.addresses, unwound->addresses, known * sizeof(*unwound->addresses));
		*unwound = last->unwound;
	}
}

void unwinder_deinit(struct unwinder *unwinder)
{
	map_clear(&unwinder->long_stacks);
}

void unwind(struct unwinder *unwinder, struct address_spaces *spaces, const struct record *sample,
	    const struct stack_copy *copy, struct unwound *unwound)
{
	unwound->depth = unwound->steps = unwinder->trail_length = 0;
	unwinder->lacked_registers = copy->only_stack_pointer;
	unwound->complete = unwinder->went_past_copy = false;
	if (!copy->registers) {
		add_frame(unwound, address_spaces_locate(spaces, sample->pid, sample->sample.address).symbol,
			  sample->sample.address);
		return;
	}
	struct walk start = begin_walk(unwinder, spaces, sample->pid, sample->sample.address, copy), walk = start;
	enum outcome outcome = follow(&walk, unwound);
	/* A frame that is larger than the copy hides its frame pointer as well. */
	if (outcome == LOST && copy->only_stack_pointer && copy->size == OUTSIDE_COPY_BYTES)
		outcome = LEFT_THE_COPY;
	unwinder->went_past_copy = outcome == LEFT_THE_COPY && register_layout.frame_record_on_top;
	if (outcome == LACKS_RULES)
		unwound->complete = infer_callers(&walk, unwound);
	else if (unwinder->went_past_copy && copy->only_stack_pointer)
		unwound->complete = complete_from_live_stack(unwinder, start, unwound);
	else if (unwinder->went_past_copy)
		complete_long_stack(unwinder, &start, unwound);
	else
		unwound->complete = outcome == REACHED_START;
}
