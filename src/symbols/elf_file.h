/* One of the target's ELF files as libdw sees it, with its debug files. It uses no network and waits on no file. */
#pragma once

#include "symbols/target_file.h"

#include <elfutils/libdwfl.h>

struct elf_file;

/* Keeps a copy of the descriptor. `path` and `viewpoint` serve to find debug files. NULL if the file is not ELF. */
struct elf_file *elf_file_create(int descriptor, const char *path, const struct viewpoint *viewpoint);
void elf_file_destroy(struct elf_file *file); /* takes NULL */

/* Its addresses are those of the file's own layout. */
Dwfl_Module *elf_file_module(const struct elf_file *file);
/*
 * NULL without debug information, or without the part of it that dwz moved to a shared file, which libdw would go on to
 * seek by itself. It does the same for a .dwo file, so never ask for a skeleton unit's sub-DIE.
 */
Dwarf *elf_file_dwarf(struct elf_file *file, Dwarf_Addr *bias);
/* In hexadecimal; empty if there is none. */
const char *elf_file_build_id(const struct elf_file *file);
