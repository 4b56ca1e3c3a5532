#include "symbols/variables.h"

#include <stdlib.h>
#include <string.h>

static int by_start(const void *first, const void *second)
{
	const struct variable *a = first, *b = second;

	return (a->start > b->start) - (a->start < b->start) ?: strcmp(a->name, b->name);
}

void variables_init(struct variables *variables, const struct elf_file *file)
{
	Dwfl_Module *module = file ? elf_file_module(file) : NULL;
	GElf_Addr bias = 0;
	int count = module && dwfl_module_getelf(module, &bias) ? dwfl_module_getsymtab(module) : 0;

	*variables = (struct variables){0};
	for (int i = 1; i < count; i++) {
		GElf_Sym symbol;
		GElf_Addr address;
		GElf_Word section;
		const char *name = dwfl_module_getsym_info(module, i, &symbol, &address, &section, NULL, NULL);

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
