#include "symbols/variables.h"

#include <stdlib.h>
#include <string.h>

static int by_start(const void *first, const void *second)
{
	const struct variable *a = first, *b = second;

	return (a->start > b->start) - (a->start < b->start) ?: strcmp(a->name, b->name);
}

/* libdw hands out a name without seeing that it ends within its section. */
static bool has_sound_names(Elf *elf)
{
	bool any = false;
	GElf_Shdr header;

	for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
		if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		const Elf_Data *names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);

		if (!names || !names->d_buf || !names->d_size || ((const char *)names->d_buf)[names->d_size - 1] ||
		    !header.sh_entsize || header.sh_size < header.sh_entsize)
			return false;
		any = true;
	}
	return any;
}

void variables_init(struct variables *variables, const struct elf_file *file)
{
	Dwfl_Module *module = file ? elf_file_module(file) : NULL;
	GElf_Addr bias = 0;
	int count = module && dwfl_module_getelf(module, &bias) ? dwfl_module_getsymtab(module) : 0;
	Elf *checked = NULL;

	*variables = (struct variables){0};
	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		GElf_Word section;
		Elf *elf;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, &section, &elf, NULL);

		if (name && elf != checked && !has_sound_names(checked = elf))
			break;
		if (name && *name && section != SHN_UNDEF && GELF_ST_TYPE(symbol.st_info) == STT_OBJECT &&
		    symbol.st_size)
			*ARRAY_PUSH(variables->sorted) =
				(struct variable){address - bias, address - bias + symbol.st_size,
						  string_format("%.*s", (int)strcspn(name, "@"), name)};
	}
	if (variables->sorted.count)
		qsort(variables->sorted.items, variables->sorted.count, sizeof(struct variable), by_start);
}

void variables_deinit(struct variables *variables)
{
	ARRAY_FOR_EACH (variable, variables->sorted)
		free(variable->name);
	free(variables->sorted.items);
}

static int holds(const void *address, const void *item)
{
	const struct variable *variable = item;

	return *(const uint64_t *)address < variable->start ? -1 : *(const uint64_t *)address >= variable->end;
}

const struct variable *variables_find(const struct variables *variables, uint64_t address)
{
	return variables->sorted.count ? bsearch(&address, variables->sorted.items, variables->sorted.count,
						 sizeof(struct variable), holds)
				       : NULL;
}
