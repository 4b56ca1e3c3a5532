#include "symbols/frame_table.h"

#include "base/map.h"
#include "base/memory.h"
#include "symbols/elf/sections.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#define REMEMBERED_FRAME_LIMIT 4096
#define ENTRY_CODE_BYTES 96
/* libdw reads all debug sections to get at one, so .debug_frame is used only where they are small. */
#define DEBUG_BYTES_LIMIT (16 << 20)

struct frame_table {
	Elf *elf;
	uint64_t entry;
	Dwarf_CFI *eh_frame;
	Dwarf *debug;
	bool debug_sought;
	struct map frames; /* Dwarf_Frame *, by address; working one out means running its function's rules */
};

struct frame_table *frame_table_create(int file)
{
	struct frame_table *table = allocate(sizeof(*table));
	GElf_Ehdr header;

	elf_version(EV_CURRENT);
	/* Not mapped, as a file that is then cut short would raise SIGBUS. */
	table->elf = elf_begin(file, ELF_C_READ, NULL);
	if (gelf_getehdr(table->elf, &header)) {
		table->entry = header.e_entry;
		table->eh_frame = dwarf_getcfi_elf(table->elf);
	}
	return table;
}

static void forget_frames(struct frame_table *table)
{
	MAP_FOR_EACH (Dwarf_Frame *, frame, &table->frames)
		free(*frame);
	map_clear(&table->frames);
}

void frame_table_destroy(struct frame_table *table)
{
	if (!table)
		return;
	forget_frames(table);
	dwarf_cfi_end(table->eh_frame);
	dwarf_end(table->debug);
	elf_end(table->elf);
	free(table);
}

static uint64_t unpacked_size(Elf_Scn *section, const GElf_Shdr *header)
{
	GElf_Chdr packing;
	bool packed = header->sh_size <= DEBUG_BYTES_LIMIT && gelf_getchdr(section, &packing);

	return packed ? packing.ch_size : header->sh_size;
}

static bool affords_debug_frame(Elf *elf)
{
	double bytes = 0;
	bool present = false;
	size_t names;

	if (elf_getshdrstrndx(elf, &names))
		return false;
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
		GElf_Shdr header;
		const char *name = gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;

		if (name && strstr(name, "debug_") && bytes <= DEBUG_BYTES_LIMIT)
			bytes += (double)unpacked_size(section, &header);
		present |= name && strstr(name, "debug_frame");
	}
	return present && bytes <= DEBUG_BYTES_LIMIT;
}

static Dwarf_Frame *work_out(struct frame_table *table, uint64_t address)
{
	Dwarf_Frame *frame;

	if (!dwarf_cfi_addrframe(table->eh_frame, address, &frame))
		return frame;
	if (!table->debug_sought && affords_debug_frame(table->elf))
		table->debug = dwarf_of_elf(table->elf, &(const char *){NULL});
	table->debug_sought = true;
	return dwarf_cfi_addrframe(dwarf_getcfi(table->debug), address, &frame) ? NULL : frame;
}

Dwarf_Frame *frame_table_find(struct frame_table *table, uint64_t address)
{
	Dwarf_Frame **frame = map_find(&table->frames, &address, sizeof(address));

	if (frame)
		return *frame;
	if (map_count(&table->frames) >= REMEMBERED_FRAME_LIMIT)
		forget_frames(table);
	frame = map_obtain(&table->frames, &address, sizeof(address), sizeof(*frame));
	*frame = work_out(table, address);
	return *frame;
}

bool frame_table_is_entry(const struct frame_table *table, uint64_t address)
{
	return table->entry && address - table->entry < ENTRY_CODE_BYTES;
}
