/* The slots through which an ELF file reaches the functions and variables of others. */
#pragma once

#include <gelf.h>
#include <stdint.h>

/* A slot is an address in the file's own layout. The names last as long as `elf`. */
void imports_visit(Elf *elf, void (*visit)(void *context, uint64_t slot, const char *name, const GElf_Sym *symbol),
		   void *context);
