/* The input is both a binary, whose sections may be compressed, and the .dwo or .dwp file of its skeleton units. */
#include "tests/fuzz/fuzz.h"

#include "symbols/elf/layout.h"
#include "symbols/elf/sections.h"
#include "symbols/elf/split_unit.h"

#include <fcntl.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	AUTO_CLOSE int file = open(fuzz_file(data, size), O_RDONLY | O_CLOEXEC);
	const char *problem = NULL;
	struct split_file split;
	Dwarf_Die skeleton;

	elf_variable_distance(file, "variable");
	Elf *elf = elf_begin(file, ELF_C_READ, NULL);
	Dwarf *dwarf = elf ? dwarf_of_elf(elf, &problem) : NULL;
	assert(!dwarf || !problem);
	split_file_init(&split, file);
	for (Dwarf_CU *at = NULL; !dwarf_get_units(dwarf, at, &at, NULL, NULL, &skeleton, NULL);) {
		struct split_unit unit;

		if (skeleton.addr && split_unit_name(&skeleton) && split_unit_init(&unit, &skeleton, &split)) {
			assert(unit.size && dwarf_cu_getdwarf(unit.die.cu) != dwarf);
			split_unit_deinit(&unit);
		}
	}
	split_file_deinit(&split);
	dwarf_end(dwarf);
	elf_end(elf);
	return 0;
}
