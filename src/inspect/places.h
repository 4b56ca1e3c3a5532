/* Which source line each instruction came from, through every level of inlining. */
#pragma once

#include "inspect/listing.h"
#include "symbols/elf_file.h"

/* Fills in the steps' lines, and the listing's files, sections and flags. */
void places_read(struct listing *listing, struct elf_file *file, Dwarf *dwarf, Dwarf_Addr bias);
