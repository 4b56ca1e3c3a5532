#include "symbols/elf/split_unit.h"

#include "symbols/elf/line_table.h"
#include "symbols/elf/sections.h"

#include <dwarf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define UNIT_SIZE_LIMIT (256 << 20)
#define PART_SIZE_LIMIT (UINT64_C(4) << 30)
#define STRING_OFFSETS_HEAD 8 /* since DWARF 5 */

static const struct {
	const char *name;
	uint32_t column; /* in a package's index */
} parts[SPLIT_PARTS] = {
	[SPLIT_INFO] = {".debug_info.dwo", DW_SECT_INFO},
	[SPLIT_ABBREV] = {".debug_abbrev.dwo", DW_SECT_ABBREV},
	[SPLIT_STR_OFFSETS] = {".debug_str_offsets.dwo", DW_SECT_STR_OFFSETS},
	[SPLIT_RNGLISTS] = {".debug_rnglists.dwo", DW_SECT_RNGLISTS},
	[SPLIT_STR] = {".debug_str.dwo"},
	[SPLIT_INDEX] = {".debug_cu_index"},
};

struct skeleton {
	Dwarf_Die *die;
	Dwarf_Half version;
	uint64_t id;
};

/* Each type unit can have a section of its own. */
static struct section_copy join_sections(Elf *elf, const char *name)
{
	struct text_buffer joined;
	FILE *stream = text_buffer_open(&joined);
	size_t size, total = 0;

	for (Elf_Scn *section = NULL; total < PART_SIZE_LIMIT && (section = section_named(elf, section, name));) {
		AUTO_FREE void *bytes = section_unpack(section, &size);

		total += bytes ? fwrite(bytes, 1, size, stream) : 0;
	}
	return (struct section_copy){text_buffer_close(&joined), total};
}

void split_file_init(struct split_file *file, int descriptor)
{
	Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);

	for (int i = 0; i < SPLIT_PARTS; i++)
		file->parts[i] = join_sections(elf, parts[i].name);
	elf_end(elf);
}

void split_file_deinit(struct split_file *file)
{
	for (int i = 0; i < SPLIT_PARTS; i++)
		free(file->parts[i].bytes);
}

static Dwarf_Attribute *either_attribute(Dwarf_Die *die, unsigned name, unsigned other, Dwarf_Attribute *attribute)
{
	return dwarf_attr(die, name, attribute) ?: dwarf_attr(die, other, attribute);
}

const char *split_unit_name(Dwarf_Die *unit)
{
	return dwarf_formstring(either_attribute(unit, DW_AT_dwo_name, DW_AT_GNU_dwo_name, &(Dwarf_Attribute){0}));
}

/* 0 beyond the end. */
static uint64_t number_at(struct section_copy section, uint64_t offset, size_t size)
{
	uint64_t number = 0;

	if (offset <= section.size && size <= section.size - offset)
		memcpy(&number, (char *)section.bytes + offset, size);
	return number;
}

/*
 * A package's index has four counts, the units' IDs, each one's row, and then two tables with a column for each part:
 * a heading and the offsets, and the sizes.
 */
static struct section_copy part_in_package(const struct split_file *file, enum split_part part, uint64_t id)
{
	struct section_copy index = file->parts[SPLIT_INDEX], whole = file->parts[part], none = {0};
	uint64_t columns = number_at(index, 4, 4), rows = number_at(index, 8, 4), slots = number_at(index, 12, 4);
	uint64_t ids = 16, heading = ids + 12 * slots, slot = 0, column = 0;

	if (heading + 4 * columns > index.size)
		return none;
	while (slot < slots && number_at(index, ids + 8 * slot, 8) != id)
		slot++;
	while (column < columns && number_at(index, heading + 4 * column, 4) != parts[part].column)
		column++;
	uint64_t row = number_at(index, ids + 8 * slots + 4 * slot, 4);
	if (slot == slots || column == columns || !row || row > rows)
		return none;
	uint64_t offset = number_at(index, heading + 4 * (row * columns + column), 4);
	uint64_t size = number_at(index, heading + 4 * ((rows + row) * columns + column), 4);
	return offset + size <= whole.size ? (struct section_copy){(char *)whole.bytes + offset, size} : none;
}

/* A package has one table of strings for all units. */
static void add_own_strings(struct elf_image *image, const struct image_section *offsets, size_t first,
			    struct section_copy all)
{
	struct text_buffer strings;
	FILE *stream = text_buffer_open(&strings);

	for (size_t at = first; at + sizeof(uint32_t) <= offsets->size; at += sizeof(uint32_t)) {
		uint32_t old, new = ftell(stream);

		memcpy(&old, (char *)offsets->bytes + at, sizeof(old));
		memcpy((char *)offsets->bytes + at, &new, sizeof(new));
		put_string(stream, old < all.size && new < UNIT_SIZE_LIMIT ? (char *)all.bytes + old : "");
	}
	elf_image_take_text(image, parts[SPLIT_STR].name, &strings);
}

static bool copy_unit(struct elf_image *image, const struct split_file *file, struct skeleton skeleton)
{
	bool package = file->parts[SPLIT_INDEX].size;

	for (enum split_part i = 0; i < (package ? SPLIT_STR : SPLIT_INDEX); i++) {
		struct section_copy part = package ? part_in_package(file, i, skeleton.id) : file->parts[i];

		if (part.size > UNIT_SIZE_LIMIT || (i == SPLIT_INFO && !part.size))
			return false;
		const struct image_section *copy = elf_image_copy(image, parts[i].name, part.bytes, part.size);
		if (package && i == SPLIT_STR_OFFSETS)
			add_own_strings(image, copy, skeleton.version < 5 ? 0 : STRING_OFFSETS_HEAD,
					file->parts[SPLIT_STR]);
	}
	return true;
}

static uint64_t base_of(Dwarf_Die *unit, unsigned name, unsigned other_name)
{
	Dwarf_Word base;

	return dwarf_formudata(either_attribute(unit, name, other_name, &(Dwarf_Attribute){0}), &base) ? 0 : base;
}

/* What stays in the binary reaches from the unit's base to the next unit's. */
static void copy_share(struct elf_image *image, Dwarf_Die *skeleton, const char *section, unsigned name,
		       unsigned other_name)
{
	Dwarf *dwarf = dwarf_cu_getdwarf(skeleton->cu);
	const Elf_Data *data = elf_rawdata(section_named(dwarf_getelf(dwarf), NULL, section), NULL);
	uint64_t start = base_of(skeleton, name, other_name), end = data && data->d_buf ? data->d_size : 0;
	Dwarf_Die die;

	for (Dwarf_CU *unit = NULL; !dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL);) {
		uint64_t base = die.addr ? base_of(&die, name, other_name) : 0;

		end = base > start ? MIN(end, base) : end;
	}
	if (start < end)
		elf_image_copy(image, section, (char *)data->d_buf + start, MIN(end - start, UNIT_SIZE_LIMIT));
}

static void add_skeleton(struct elf_image *image, struct skeleton skeleton, int unit_file)
{
	AUTO_FREE char *path = string_format("/proc/self/fd/%d", unit_file);
	const char *directory = dwarf_formstring(dwarf_attr(skeleton.die, DW_AT_comp_dir, &(Dwarf_Attribute){0}));
	struct line_program lines = {0};
	Dwarf_Addr base = 0;
	Dwarf_Files *files;
	size_t count = 0;

	dwarf_lowpc(skeleton.die, &base);
	if (!dwarf_getsrcfiles(skeleton.die, &files, &count))
		for (size_t i = 0; i < count; i++)
			*ARRAY_PUSH(lines.files) = string_copy(dwarf_filesrc(files, i, NULL, NULL) ?: "");
	const struct unit_attribute attributes[] = {
		{DW_AT_GNU_dwo_name, DW_FORM_string, .text = path},
		{DW_AT_comp_dir, DW_FORM_string, .text = directory ?: "."},
		{DW_AT_GNU_dwo_id, DW_FORM_data8, skeleton.id},
		{DW_AT_low_pc, DW_FORM_addr, base},
	};
	elf_image_add_unit(image, attributes, COUNT_OF(attributes), &lines);
	line_program_deinit(&lines);
	copy_share(image, skeleton.die, ".debug_addr", DW_AT_addr_base, DW_AT_GNU_addr_base);
	if (skeleton.version < 5)
		copy_share(image, skeleton.die, ".debug_ranges", DW_AT_GNU_ranges_base, DW_AT_GNU_ranges_base);
}

bool split_unit_init(struct split_unit *unit, Dwarf_Die *skeleton_die, const struct split_file *file)
{
	AUTO_ELF_IMAGE struct elf_image body = {0}, head = {0};
	struct skeleton skeleton = {.die = skeleton_die};
	Dwarf_CU *first;

	*unit = (struct split_unit){0};
	if (dwarf_cu_info(skeleton_die->cu, &skeleton.version, NULL, NULL, NULL, &skeleton.id, NULL, NULL) ||
	    !copy_unit(&body, file, skeleton))
		return false;
	/* libdw maps both files. */
	AUTO_CLOSE int body_file = elf_image_write(&body, "unit");
	add_skeleton(&head, skeleton, body_file);
	AUTO_CLOSE int head_file = elf_image_write(&head, "skeleton");
	unit->dwarf = dwarf_begin(head_file, DWARF_C_READ);
	if (dwarf_get_units(unit->dwarf, NULL, &first, NULL, NULL, NULL, &unit->die) || !unit->die.addr) {
		split_unit_deinit(unit);
		return false;
	}
	unit->size = elf_image_size(&body) + elf_image_size(&head);
	return true;
}

void split_unit_deinit(struct split_unit *unit)
{
	dwarf_end(unit->dwarf);
	*unit = (struct split_unit){0};
}
