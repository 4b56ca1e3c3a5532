/* Writing the least DWARF that libdw takes: a unit with no children, and its line table. */
#pragma once

#include "symbols/elf/image.h"

struct line_row {
	uint64_t address;
	uint32_t file, line;
};

/* Zeroed is empty. It owns the files' names, which count from 0. */
struct line_program {
	ARRAY(char *) files;
	ARRAY(struct line_row) rows; /* by address */
	uint64_t end;		     /* of the last row's code */
};

/* A string, or else a number in one of the forms addr, data8 and sec_offset. */
struct unit_attribute {
	unsigned name, form;
	uint64_t number;
	const char *text;
};

void line_program_deinit(struct line_program *program);
/* Adds .debug_info, .debug_abbrev and .debug_line. */
void elf_image_add_unit(struct elf_image *image, const struct unit_attribute *attributes, size_t count,
			const struct line_program *lines);
