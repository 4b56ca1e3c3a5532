#include "inspect/code.h"

#include "base/text.h"
#include "symbols/imports.h"
#include "symbols/names.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>

#define CODE_LIMIT ((uint64_t)256 << 10) /* bytes in one listing */
#define STUB_SIZE 16
#define WORD_SIZE 4

struct span {
	uint64_t start, end; /* addresses */
	uint64_t offset;     /* of the start */
};

struct coder {
	struct listing *listing;
	const struct module_file *module;
	Elf *elf;
	bool disassembles;
	struct map imports; /* const char *, by the address of its slot */
	ARRAY(struct span) spans;
};

static const struct segment *segment_at(const struct function_table *table, uint64_t address)
{
	ARRAY_FOR_EACH (segment, table->segments)
		if (address - segment->address < segment->size)
			return segment;
	return NULL;
}

/* The function that holds an address, or else the gap between two. */
static struct span span_around(const struct function_table *table, uint64_t address, uint64_t size_limit)
{
	const struct segment *segment = segment_at(table, address);
	const struct function_range *range = function_table_floor(table, address);
	size_t next = range ? range + 1 - table->ranges.items : 0;
	struct span span = {range ? range->end : 0,
			    next < table->ranges.count ? table->ranges.items[next].start : UINT64_MAX, 0};

	if (range && address < range->end)
		span = (struct span){range->start, range->end, 0};
	span.start = MAX(span.start, segment->address);
	span.end = MIN(span.end, segment->address + segment->size);
	if (span.end - span.start > size_limit) {
		span.start = address - MIN(address - span.start, size_limit / 2);
		span.end = MIN(span.end, span.start + size_limit);
	}
	span.offset = span.start - segment->address + segment->offset;
	return span;
}

static bool overlaps_a_span(const struct coder *coder, struct span span)
{
	ARRAY_FOR_EACH (other, coder->spans)
		if (span.start < other->end && other->start < span.end)
			return true;
	return false;
}

static int by_start(const void *first, const void *second)
{
	const struct span *a = first, *b = second;

	return (a->start > b->start) - (a->start < b->start);
}

/* A name has several spans where the compiler made copies of the function. */
static void find_spans(struct coder *coder, const struct query *query)
{
	const struct function_table *table = &coder->module->table;
	uint64_t room = CODE_LIMIT, address;

	ARRAY_FOR_EACH (offset, query->offsets) {
		if (!room || !function_table_address(table, *offset, &address) || !segment_at(table, address))
			continue;
		struct span span = span_around(table, address, room);
		if (span.start < span.end && !overlaps_a_span(coder, span)) {
			*ARRAY_PUSH(coder->spans) = span;
			room -= span.end - span.start;
		}
	}
	if (coder->spans.count)
		qsort(coder->spans.items, coder->spans.count, sizeof(struct span), by_start);
}

static void note_import(void *imports, uint64_t slot, const char *name, const GElf_Sym *symbol)
{
	(void)symbol;
	*(const char **)map_obtain(imports, &slot, sizeof(slot), sizeof(name)) = name;
}

/* The slot through which the linker's stub at this address jumps, or 0. */
static uint64_t slot_of_stub(const struct coder *coder, uint64_t address)
{
	const struct segment *segment = segment_at(&coder->module->table, address);
	unsigned char code[STUB_SIZE];
	struct operation operation = {.flow = FLOW_ON};
	ssize_t size = segment ? pread(coder->module->descriptor, code, sizeof(code),
				       (off_t)(address - segment->address + segment->offset))
			       : 0;

	for (ssize_t at = 0; at < size && operation.flow == FLOW_ON; at += operation.size) {
		AUTO_FREE char *text = isa_disassemble(code + at, size - at, address + at, &operation);

		if (!text)
			return 0;
	}
	return operation.slot;
}

/* As the linker spells it; NULL if unknown. */
static const char *destination_of(const struct coder *coder, const struct operation *operation)
{
	const struct function_range *range = function_table_floor(&coder->module->table, operation->target);
	uint64_t slot = operation->slot;

	if (range && range->name && operation->target < range->end) {
		if (strcmp(range->name, "[plt]") != 0)
			return range->name;
		slot = slot_of_stub(coder, operation->target);
	}
	const char *const *import = map_find(&coder->imports, &slot, sizeof(slot));
	return import ? *import : NULL;
}

static void name_destination(const struct coder *coder, struct step *step, struct span span)
{
	bool stays = step->operation.flow != FLOW_CALL && step->operation.target - span.start < span.end - span.start;
	const char *destination = stays ? NULL : destination_of(coder, &step->operation);

	if (!destination)
		return;
	AUTO_FREE char *name = demangle(destination);
	AUTO_FREE char *text = string_format("%.*s %s", (int)strcspn(step->text, " "), step->text, name);
	text_replace(&step->text, text);
}

static void show_as_bytes(struct step *step, const unsigned char *code, size_t size)
{
	struct text_buffer text;
	FILE *stream = text_buffer_open(&text);

	fputs(".byte", stream);
	for (size_t i = 0; i < size; i++)
		fprintf(stream, " %02x", code[i]);
	step->text = text_buffer_close(&text);
	step->operation = (struct operation){.size = size, .flow = FLOW_UNKNOWN};
}

static void read_span(struct coder *coder, struct span span)
{
	AUTO_FREE unsigned char *code = allocate(span.end - span.start);
	ssize_t size = pread(coder->module->descriptor, code, span.end - span.start, (off_t)span.offset);

	for (ssize_t at = 0; at < size;) {
		struct step *step = ARRAY_PUSH(coder->listing->steps);

		step->address = span.start + at;
		step->offset = span.offset + at;
		step->loop = NOWHERE;
		if (coder->disassembles)
			step->text = isa_disassemble(code + at, size - at, step->address, &step->operation);
		if (!step->text)
			show_as_bytes(step, code + at, coder->disassembles ? 1 : MIN(WORD_SIZE, size - at));
		else if (step->operation.target || step->operation.slot)
			name_destination(coder, step, span);
		at += step->operation.size;
	}
}

void code_read(struct listing *listing, const struct query *query, const struct module_file *module)
{
	struct coder coder = {.listing = listing,
			      .module = module,
			      .elf = dwfl_module_getelf(elf_file_module(module->elf), &(Dwarf_Addr){0})};
	GElf_Ehdr header;

	coder.disassembles = gelf_getehdr(coder.elf, &header) && isa_disassembles(header.e_machine);
	if (coder.disassembles)
		imports_visit(coder.elf, note_import, &coder.imports);
	else
		listing_complain(listing, "No assembly: only an x86-64 pftop disassembles, and only x86-64 code.");
	find_spans(&coder, query);
	ARRAY_FOR_EACH (span, coder.spans)
		read_span(&coder, *span);
	free(coder.spans.items);
	map_clear(&coder.imports);
}
