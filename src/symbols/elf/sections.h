/* An ELF file's sections and debug information, however they were compressed. */
#pragma once

#include <elfutils/libdw.h>

/* The next one of that name; NULL starts and ends. */
Elf_Scn *section_named(Elf *elf, Elf_Scn *after, const char *name);
/* A new block; NULL if the section is NULL or empty, is damaged, or unpacks to too much. */
void *section_unpack(Elf_Scn *section, size_t *size);
/* As dwarf_begin_elf(), but it reads zstd too. If that gives NULL for a reason other than absence, it sets *problem. */
Dwarf *dwarf_of_elf(Elf *elf, const char **problem);
