#include "collectors/python/layouts.h"

#include <string.h>

#define FINAL_RELEASE 0xf0 /* a release before that may have any layout */
#define USUAL_KIND_BIT 2

/* clang-format off */
static const struct python_layout python_3_11 = {
	.first_interpreter = 40, .next_interpreter = 0, .first_thread = 16,
	.next_thread = 8, .thread_id = 160, .c_frame = 56, .current_frame = 8,
	.caller = 48, .code = 32, .instruction = 56, .owner = 69, .locals = 72, .is_entry = 68,
	.type = 8, .size = 16, .file = 112, .name = 128, .line_table = 136, .first_line = 72, .bytecode = 184,
	.bytes = 32, .text_length = 16, .text_state = 32, .ascii_text = 48, .text_kind_bit = USUAL_KIND_BIT,
};

static const struct python_layout python_3_12 = {
	.first_interpreter = 40, .next_interpreter = 0, .first_thread = 72,
	.next_thread = 8, .thread_id = 144, .c_frame = 56, .current_frame = 0,
	.caller = 8, .code = 0, .instruction = 56, .owner = 70, .locals = 72,
	.type = 8, .size = 16, .file = 112, .name = 128, .line_table = 136, .first_line = 68, .bytecode = 192,
	.bytes = 32, .text_length = 16, .text_state = 32, .ascii_text = 40, .text_kind_bit = USUAL_KIND_BIT,
};
/* clang-format on */

/* In _Py_DebugOffsets, the word after each part's size. */
struct parts {
	unsigned thread, frame, code, object, bytes, text;
};

enum { COOKIE, VERSION, FREE_THREADED, RUNTIME_PART = 4, INTERPRETER_PART = 7 };

static const struct parts parts_3_13 = {20, 29, 35, 45, 65, 68}, parts_3_14 = {23, 32, 40, 51, 75, 78};

struct description {
	const uint64_t *words;
	bool sound;
};

static uint64_t offset_up_to(struct description *description, unsigned word, uint64_t most)
{
	description->sound &= description->words[word] <= most;
	return description->words[word];
}

static uint8_t near(struct description *description, unsigned word)
{
	return offset_up_to(description, word, PYTHON_HEAD_BYTES - 1);
}

static bool read_description(const uint64_t *words, uint64_t version, struct parts at, struct python_layout *layout)
{
	struct description told = {words, !memcmp(&words[COOKIE], "xdebugpy", 8) && words[VERSION] == version};
	bool copies_bytecode = words[FREE_THREADED] && version >> 16 >= 0x030e;

	layout->first_interpreter = offset_up_to(&told, RUNTIME_PART + 1, UINT16_MAX);
	layout->next_interpreter = offset_up_to(&told, INTERPRETER_PART + 1, UINT16_MAX);
	layout->first_thread = offset_up_to(&told, INTERPRETER_PART + 2, UINT16_MAX);
	layout->next_thread = near(&told, at.thread + 1);
	layout->current_frame = near(&told, at.thread + 3);
	layout->thread_id = near(&told, at.thread + 5);
	layout->caller = near(&told, at.frame);
	layout->code = near(&told, at.frame + 1);
	layout->instruction = near(&told, at.frame + 2);
	layout->locals = near(&told, at.frame + 3);
	layout->owner = near(&told, at.frame + 4);
	layout->bytecode_copy = copies_bytecode ? near(&told, at.frame + 6) : 0;
	layout->file = near(&told, at.code);
	layout->name = near(&told, at.code + 2);
	layout->line_table = near(&told, at.code + 3);
	layout->first_line = near(&told, at.code + 4);
	layout->bytecode = near(&told, at.code + 8);
	layout->bytecode_copies = copies_bytecode ? near(&told, at.code + 9) : 0;
	layout->type = near(&told, at.object);
	layout->size = near(&told, at.bytes);
	layout->bytes = near(&told, at.bytes + 1);
	layout->text_state = near(&told, at.text);
	layout->text_length = near(&told, at.text + 1);
	layout->ascii_text = near(&told, at.text + 2);
	layout->text_kind_bit = copies_bytecode ? 8 : USUAL_KIND_BIT;
	return told.sound;
}

bool python_layout_of(uint64_t version, const uint64_t debug_offsets[DEBUG_OFFSET_WORDS], struct python_layout *layout)
{
	*layout = (struct python_layout){0};
	switch ((version & 0xff) == FINAL_RELEASE ? version >> 16 : 0) {
	case 0x030b:
		*layout = python_3_11;
		return true;
	case 0x030c:
		*layout = python_3_12;
		return true;
	case 0x030d:
		return read_description(debug_offsets, version, parts_3_13, layout);
	case 0x030e:
		return read_description(debug_offsets, version, parts_3_14, layout);
	default:
		return false;
	}
}
