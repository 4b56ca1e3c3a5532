#include "symbols/split_dwarf.h"

#include <dwarf.h>
#include <string.h>

#define KEPT_SIZE_LIMIT (1 << 30)
#define FILE_SIZE_LIMIT ((off_t)4 << 30)

void split_dwarf_deinit(struct split_dwarf *split)
{
	MAP_FOR_EACH (struct split_unit, unit, &split->units)
		split_unit_deinit(unit);
	map_clear(&split->units);
	split_file_deinit(&split->package);
}

/* A container's program is often built outside it. */
static void read_file(struct split_file *file, const struct viewpoint *viewpoint, const char *path)
{
	const struct viewpoint outside = viewpoint_outside(viewpoint);
	AUTO_CLOSE int descriptor = target_file_open(viewpoint, path, FILE_SIZE_LIMIT);

	if (descriptor < 0 && viewpoint->contained)
		descriptor = target_file_open(&outside, path, FILE_SIZE_LIMIT);
	split_file_init(file, descriptor);
}

static bool try_file(struct split_unit *unit, Dwarf_Die *skeleton, const struct viewpoint *viewpoint, const char *path)
{
	struct split_file file;

	read_file(&file, viewpoint, path);
	bool found = split_unit_init(unit, skeleton, &file);
	split_file_deinit(&file);
	return found;
}

/* Where it was written and, for a tree that has moved, beside the binary and under the current directory. */
static void seek_own_file(struct split_unit *unit, Dwarf_Die *skeleton, const char *binary,
			  const struct viewpoint *viewpoint)
{
	const char *name = split_unit_name(skeleton);
	const char *directory = dwarf_formstring(dwarf_attr(skeleton, DW_AT_comp_dir, &(Dwarf_Attribute){0}));
	int length = (int)(basename(binary) - binary);
	AUTO_FREE char *recorded = *name == '/' ? string_copy(name) : string_format("%s/%s", directory ?: ".", name);
	AUTO_FREE char *below = string_format("%.*s%s", length, binary, name);
	AUTO_FREE char *beside = string_format("%.*s%s", length, binary, basename(name));
	const char *const paths[] = {recorded, below, beside, name};

	for (size_t i = 0; i < COUNT_OF(paths); i++)
		if (try_file(unit, skeleton, viewpoint, paths[i]))
			return;
}

bool split_dwarf_find(struct split_dwarf *split, const char *binary, const struct viewpoint *viewpoint,
		      Dwarf_Die *skeleton, Dwarf_Die *found)
{
	Dwarf_Off key = dwarf_dieoffset(skeleton);
	struct split_unit *unit = map_find(&split->units, &key, sizeof(key));

	if (!split->package_sought) {
		AUTO_FREE char *path = string_format("%s.dwp", binary);

		read_file(&split->package, viewpoint, path);
		split->package_sought = true;
	}
	if (!unit && split->size < KEPT_SIZE_LIMIT) {
		unit = map_obtain(&split->units, &key, sizeof(key), sizeof(*unit));
		if (!split_unit_init(unit, skeleton, &split->package))
			seek_own_file(unit, skeleton, binary, viewpoint);
		split->size += unit->size;
	}
	if (unit && unit->dwarf)
		*found = unit->die;
	return unit && unit->dwarf;
}
