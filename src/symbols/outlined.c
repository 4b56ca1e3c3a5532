#include "symbols/outlined.h"

#include "symbols/names.h"

#include <string.h>
#include <sys/param.h>
#include <unistd.h>

/* Bytes of code. A body follows its parent, unless that was inlined or is a template's. */
#define SEARCH_LIMIT ((uint64_t)4 << 20)
/* Where linkers put a program that cannot move. Any lower number is a constant that happens to match. */
#define LOWEST_FIXED_ADDRESS 0x200000

enum { LEA = 0x8d, MODE_BITS = 0xc7, FROM_NEXT_INSTRUCTION = 0x05, CALL = 0xe8, JUMP = 0xe9, MOVE = 0xb8 };

bool is_nameless_outline(const struct function_range *range)
{
	return range->name && (!strncmp(range->name, ".omp_outlined.", strlen(".omp_outlined.")) ||
			       !strncmp(range->name, ".omp_task_entry.", strlen(".omp_task_entry.")));
}

/* Whether these are the last bytes of an x86-64 instruction that ends at `end` and names the target. */
static bool names_target(const unsigned char code[6], uint64_t end, uint64_t target)
{
	int32_t operand;

	memcpy(&operand, code + 2, sizeof(operand));
	if (end + operand == target)
		return code[1] == CALL || code[1] == JUMP ||
		       (code[0] == LEA && (code[1] & MODE_BITS) == FROM_NEXT_INSTRUCTION);
	return (uint64_t)operand == target && target >= LOWEST_FIXED_ADDRESS && (code[1] & ~7) == MOVE;
}

/* Adds the bytes that it reads to `searched`. A symbol with no size may reach far beyond the code. */
static bool refers_to(const struct function_table *table, int file, const struct function_range *range, uint64_t target,
		      uint64_t *searched)
{
	ARRAY_FOR_EACH (segment, table->segments) {
		uint64_t into = range->start - segment->address;

		if (into >= segment->size)
			continue;
		uint64_t size = MIN(MIN(range->end - range->start, segment->size - into), SEARCH_LIMIT);
		*searched += size;
		AUTO_FREE unsigned char *code = allocate(size);
		ssize_t length = pread(file, code, size, (off_t)(segment->offset + into));
		for (ssize_t end = 6; end <= length; end++)
			if (names_target(code + end - 6, range->start + end, target))
				return true;
	}
	return false;
}

struct function_range *outline_parent(const struct function_table *table, int file, const struct function_range *body)
{
	size_t count = table->ranges.count, own = body - table->ranges.items;
	uint64_t searched = 0;

	for (size_t step = 2; step < 2 * count && searched < SEARCH_LIMIT; step++) {
		size_t index = step % 2 ? own + step / 2 : own - step / 2;

		if (index >= count)
			continue;
		struct function_range *range = &table->ranges.items[index];
		if (range->name && refers_to(table, file, range, body->start, &searched))
			return range;
	}
	return NULL;
}

char *outline_name(const char *parent, const struct function_range *body)
{
	AUTO_FREE char *suffix = without_clone_suffix(body->name);
	const char *label = twin_label(parent), *outer = strstr(parent, ".omp_"), *end = outer ?: label;
	const char *clone = strstr(parent, " [clone ");
	char *last = suffix;

	/* From ".omp_outlined..2" and ".omp_outlined.". */
	for (const char *at = suffix; *at; at++)
		if (*at != '.' || (at[1] && at[1] != '.'))
			*last++ = *at;
	*last = '\0';
	int length = (int)((clone && clone < end ? clone : end) - parent);
	if (memchr(parent, '(', length))
		return string_format("%.*s [clone %s]%s", length, parent, suffix, label);
	return string_format("%.*s%s%s", length, parent, suffix, label);
}
