#include "collectors/callers/stack_memory.h"

#include <string.h>

#define MADE_UP_LINKS (UINT64_C(1) << 62)
#define LINK_SPACING (UINT64_C(1) << 40)

static bool read_copy(const struct stack_memory *memory, uint64_t address, uint64_t *word)
{
	size_t size = memory->copy->size;

	if (size < sizeof(*word) || address - memory->start > size - sizeof(*word))
		return false;
	memcpy(word, memory->copy->bytes + (address - memory->start), sizeof(*word));
	return true;
}

struct stack_memory stack_memory_of(const struct stack_copy *copy, uint64_t stack_pointer, uint64_t frame_pointer)
{
	struct stack_memory memory = {copy, stack_pointer, frame_pointer, 0};

	while (memory.links_within < copy->return_count &&
	       read_copy(&memory, memory.first_link_above, &memory.first_link_above))
		memory.links_within++;
	return memory;
}

/* A link is the next link's address, and then a return address. */
bool stack_memory_read(const struct stack_memory *memory, uint64_t address, uint64_t *word)
{
	if (read_copy(memory, address, word))
		return true;
	bool made_up = address >= MADE_UP_LINKS + LINK_SPACING;
	uint64_t above = made_up ? (address - MADE_UP_LINKS) / LINK_SPACING : 0;
	uint64_t offset = made_up ? address % LINK_SPACING : address - memory->first_link_above;

	if (memory->links_within + above >= memory->copy->return_count || (offset && offset != sizeof(*word)))
		return false;
	*word = offset ? memory->copy->returns[memory->links_within + above]
		       : MADE_UP_LINKS + (above + 1) * LINK_SPACING;
	return true;
}
