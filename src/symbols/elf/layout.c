#include "symbols/elf/layout.h"

#include <stdlib.h>
#include <string.h>

#define PROGRAM_HEADER_LIMIT 256

static Elf *begin(int file)
{
	elf_version(EV_CURRENT);
	return elf_begin(file, ELF_C_READ, NULL);
}

void elf_layout_init(struct elf_layout *layout, int file)
{
	Elf *elf = begin(file);
	GElf_Ehdr header;
	GElf_Phdr segment;

	*layout = (struct elf_layout){.entry = gelf_getehdr(elf, &header) ? header.e_entry : 0};
	for (int i = 0; i < PROGRAM_HEADER_LIMIT && gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD)
			*ARRAY_PUSH(layout->segments) = segment;
	elf_end(elf);
}

void elf_layout_deinit(struct elf_layout *layout)
{
	free(layout->segments.items);
}

static uint64_t address_in_table(Elf *elf, Elf_Scn *section, const char *name)
{
	GElf_Shdr header;
	GElf_Sym symbol;

	if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
		return 0;
	Elf_Data *symbols = elf_getdata(section, NULL);
	for (int i = 1; gelf_getsym(symbols, i, &symbol); i++)
		if (GELF_ST_TYPE(symbol.st_info) == STT_OBJECT && symbol.st_shndx != SHN_UNDEF &&
		    !strcmp(elf_strptr(elf, header.sh_link, symbol.st_name) ?: "", name))
			return symbol.st_value;
	return 0;
}

uint64_t elf_variable_distance(int file, const char *name)
{
	Elf *elf = begin(file);
	uint64_t address = 0, distance = 0;
	struct elf_layout layout;

	for (Elf_Scn *section = NULL; !address && (section = elf_nextscn(elf, section));)
		address = gelf_getclass(elf) == ELFCLASS64 ? address_in_table(elf, section, name) : 0;
	elf_end(elf);
	elf_layout_init(&layout, file);
	ARRAY_FOR_EACH (segment, layout.segments)
		if (address && !distance && segment->p_flags & PF_X)
			distance = address - (segment->p_vaddr - segment->p_offset);
	elf_layout_deinit(&layout);
	return distance;
}
