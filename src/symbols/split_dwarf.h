/* Finding the units that -gsplit-dwarf has moved out of one binary. */
#pragma once

#include "base/map.h"
#include "symbols/elf/split_unit.h"
#include "symbols/target_file.h"

/* Zeroed is empty. */
struct split_dwarf {
	struct map units; /* struct split_unit, by the skeleton's offset */
	struct split_file package;
	bool package_sought;
	size_t size;
};

void split_dwarf_deinit(struct split_dwarf *split);
/* False if the unit is in neither the binary's package nor its own file. */
bool split_dwarf_find(struct split_dwarf *split, const char *binary, const struct viewpoint *viewpoint,
		      Dwarf_Die *skeleton, Dwarf_Die *found);
