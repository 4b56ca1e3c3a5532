/*
 * What -gsplit-dwarf moves out of a binary, from a .dwo file or a .dwp package. libdw would open any path that a
 * skeleton names, and knows no packages. So it is shown a copy of the one unit, behind a skeleton that is written here.
 */
#pragma once

#include "symbols/elf/image.h"

#include <elfutils/libdw.h>
#include <stdbool.h>

struct section_copy {
	void *bytes;
	size_t size;
};

enum split_part { SPLIT_INFO, SPLIT_ABBREV, SPLIT_STR_OFFSETS, SPLIT_RNGLISTS, SPLIT_STR, SPLIT_INDEX, SPLIT_PARTS };

/* Zeroed is empty. */
struct split_file {
	struct section_copy parts[SPLIT_PARTS];
};

/* Zeroed is absent. */
struct split_unit {
	Dwarf *dwarf;
	Dwarf_Die die;
	size_t size;
};

void split_file_init(struct split_file *file, int descriptor);
void split_file_deinit(struct split_file *file);

/* The name of a skeleton's .dwo file; NULL for any other unit. */
const char *split_unit_name(Dwarf_Die *unit);
/* False if the file does not hold that very unit. */
bool split_unit_init(struct split_unit *unit, Dwarf_Die *skeleton, const struct split_file *file);
void split_unit_deinit(struct split_unit *unit);
