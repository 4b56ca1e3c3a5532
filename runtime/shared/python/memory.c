#include "runtime/shared/python/memory.h"

/* Enough for most strings and tables of lines, with their heads. */
#define USUAL_OBJECT_BYTES 512
#define LINE_TABLE_LIMIT (256 << 10)
#define LONGEST_CHARACTER 4 /* in UTF-8 */
/* What a PyCompactUnicodeObject adds to a PyASCIIObject: a length and a pointer, and up to 3.11 another length. */
#define WIDE_TEXT_EXTRA(layout) ((layout)->is_entry ? 24 : 16)

void python_memory_begin(struct python_memory *memory, python_reader *read, int32_t tid,
			 const struct python_interpreter *interpreter)
{
	memory->read = read;
	memory->tid = tid;
	memory->interpreter = *interpreter;
	memory->reads = 0;
	memory->failed = false;
	memory->of_frames.size = memory->of_code.size = memory->of_data.size = 0;
}

static bool holds(const struct python_block *block, uint64_t address, size_t size)
{
	return size <= block->size && address - block->start <= block->size - size;
}

void python_fetch(struct python_memory *memory, struct python_block *block, uint64_t address, size_t size)
{
	if (memory->failed || holds(block, address, size))
		return;
	long got = memory->read(memory->tid, address, block->bytes, size);

	memory->reads++;
	block->start = address;
	block->size = got > 0 ? got : 0;
}

uint64_t python_number(struct python_memory *memory, struct python_block *block, uint64_t address, size_t size)
{
	uint64_t number = 0;

	if (!holds(block, address, size))
		python_fetch(memory, block, address, PYTHON_BLOCK_BYTES);
	memory->failed |= !holds(block, address, size);
	while (!memory->failed && size--)
		number = number << 8 | block->bytes[address - block->start + size];
	return number;
}

/* Python spells a byte of a file's name that is no UTF-8 as a lone surrogate. */
static size_t encode(uint32_t character, char *text)
{
	if (character >= 0xdc80 && character <= 0xdcff) {
		*text = (char)character;
		return 1;
	}
	if (!character || character > 0x10ffff)
		character = '?';
	size_t size = 1 + (character >= 0x80) + (character >= 0x800) + (character >= 0x10000);
	for (size_t i = size; --i; character >>= 6)
		text[i] = (char)(0x80 | (character & 0x3f));
	*text = (char)(size > 1 ? 0xff00 >> size | character : character);
	return size;
}

size_t python_text(struct python_memory *memory, uint64_t object, char *text, size_t room)
{
	const struct python_layout *layout = &memory->interpreter.layout;
	struct python_block *block = &memory->of_data;
	size_t size = 0;

	python_fetch(memory, block, object, USUAL_OBJECT_BYTES);
	uint64_t length = python_word(memory, block, object + layout->text_length);
	uint64_t state = python_number(memory, block, object + layout->text_state, 4) >> (layout->text_kind_bit & 31);
	unsigned width = state & 7;
	bool compact = state & 8, ascii = state & 16;
	uint64_t characters = object + layout->ascii_text + (ascii ? 0 : WIDE_TEXT_EXTRA(layout));

	memory->failed |= width != 1 && width != 2 && width != 4;
	/* That of a subclass of str has its characters elsewhere. */
	if (!compact)
		characters = python_word(memory, block, object + layout->ascii_text + WIDE_TEXT_EXTRA(layout));
	for (uint64_t i = 0; i < length && i < PYTHON_NAME_LIMIT && !memory->failed; i++) {
		bool cut = length > PYTHON_NAME_LIMIT && i >= PYTHON_NAME_LIMIT - 3;

		if (size + LONGEST_CHARACTER >= room)
			return 0;
		size += encode(cut ? '.' : python_number(memory, block, characters + i * width, width), text + size);
	}
	if (size >= room)
		return 0;
	text[size] = '\0';
	return size + 1;
}

static unsigned next_byte(struct python_memory *memory, uint64_t *at)
{
	return python_number(memory, &memory->of_data, (*at)++, 1);
}

/* Six bits at a time, from the lowest, with the sign in the last bit. */
static int64_t signed_number(struct python_memory *memory, uint64_t *at)
{
	uint64_t number = 0;

	for (unsigned shift = 0, byte = 64; byte & 64 && shift < 36; shift += 6) {
		byte = next_byte(memory, at);
		number |= (uint64_t)(byte & 63) << shift;
	}
	return number & 1 ? -(int64_t)(number >> 1) : (int64_t)(number >> 1);
}

/* Only the first byte of an entry has its top bit set. It gives the entry's form, and how many code units it covers. */
int32_t python_line(struct python_memory *memory, uint64_t table, int32_t first_line, uint64_t index)
{
	enum { FIRST_ONE_LINE_FORM = 10, NO_COLUMNS = 13, LONG_FORM = 14, NO_LOCATION = 15 };
	const struct python_layout *layout = &memory->interpreter.layout;
	int64_t line = first_line;

	python_fetch(memory, &memory->of_data, table, USUAL_OBJECT_BYTES);
	uint64_t size = python_word(memory, &memory->of_data, table + layout->size), start = table + layout->bytes;
	for (uint64_t at = start, covered = 0; at - start < size && at - start < LINE_TABLE_LIMIT && !memory->failed;) {
		unsigned first = next_byte(memory, &at), form = first >> 3 & 15;

		if (!(first & 128))
			continue;
		if (form == NO_COLUMNS || form == LONG_FORM)
			line += signed_number(memory, &at);
		else if (form >= FIRST_ONE_LINE_FORM && form != NO_LOCATION)
			line += form - FIRST_ONE_LINE_FORM;
		covered += (first & 7) + 1;
		if (index < covered)
			return form == NO_LOCATION || line < 0 || line > INT32_MAX ? 0 : (int32_t)line;
	}
	return 0;
}
