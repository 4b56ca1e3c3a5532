/* Which variable lies where in one ELF file, from its symbols or its debug file. */
#pragma once

#include "base/memory.h"
#include "symbols/elf_file.h"

struct variable {
	uint64_t start, end; /* addresses in the file's own layout */
	char *name;	     /* as the linker spells it */
};

struct variables {
	ARRAY(struct variable) sorted;
};

/* NULL gives an empty table. */
void variables_init(struct variables *variables, const struct elf_file *file);
void variables_deinit(struct variables *variables);
const struct variable *variables_find(const struct variables *variables, uint64_t address); /* or NULL */
