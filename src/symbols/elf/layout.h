/* Where an ELF file's code and variables lie once it is loaded. These read no more of the file than they need. */
#pragma once

#include "base/memory.h"

#include <gelf.h>

/* Zeroed is empty. */
struct elf_layout {
	ARRAY(GElf_Phdr) segments; /* the loaded ones */
	uint64_t entry;
};

void elf_layout_init(struct elf_layout *layout, int file);
void elf_layout_deinit(struct elf_layout *layout);
/* How far a variable lies beyond where a mapping of the file's code has, or would have, offset 0. 0 if it has none. */
uint64_t elf_variable_distance(int file, const char *name);
