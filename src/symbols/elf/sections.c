#include "symbols/elf/sections.h"

#include "symbols/elf/image.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <zstd.h>

#define COMPRESSED_WITH_ZSTD 2 /* ELFCOMPRESS_ZSTD, since glibc 2.37 */
/* The most that zlib can reach. With zstd a few bytes could stand for all memory. */
#define RATIO_LIMIT 1032
#define UNPACKED_LIMIT (UINT64_C(4) << 30)
#define DEBUG_SECTION_LIMIT 64

static const char *name_of(Elf *elf, Elf_Scn *section)
{
	GElf_Shdr header;
	size_t names;

	if (elf_getshdrstrndx(elf, &names) || !gelf_getshdr(section, &header) || header.sh_type == SHT_NOBITS)
		return "";
	return elf_strptr(elf, names, header.sh_name) ?: "";
}

Elf_Scn *section_named(Elf *elf, Elf_Scn *after, const char *name)
{
	do
		after = elf_nextscn(elf, after);
	while (after && strcmp(name_of(elf, after), name) != 0);
	return after;
}

static bool has_zstd(Elf_Scn *section, GElf_Chdr *packing)
{
	return gelf_getchdr(section, packing) && packing->ch_type == COMPRESSED_WITH_ZSTD;
}

static void *unpack_zstd(Elf_Scn *section, uint64_t size)
{
	const Elf_Data *data = elf_rawdata(section, NULL);
	size_t skipped = elf32_getshdr(section) ? sizeof(Elf32_Chdr) : sizeof(Elf64_Chdr);

	if (!data || data->d_size < skipped || !size || size > UNPACKED_LIMIT || size / RATIO_LIMIT > data->d_size)
		return NULL;
	void *bytes = malloc(size);
	if (bytes && ZSTD_decompress(bytes, size, (char *)data->d_buf + skipped, data->d_size - skipped) == size)
		return bytes;
	free(bytes);
	return NULL;
}

void *section_unpack(Elf_Scn *section, size_t *size)
{
	GElf_Chdr packing;

	*size = 0;
	if (has_zstd(section, &packing)) {
		void *bytes = unpack_zstd(section, packing.ch_size);

		*size = bytes ? packing.ch_size : 0;
		return bytes;
	}
	if (gelf_getchdr(section, &packing) && elf_compress(section, 0, 0) < 0)
		return NULL;
	const Elf_Data *data = elf_rawdata(section, NULL);
	if (!data || !data->d_buf || !data->d_size)
		return NULL;
	*size = data->d_size;
	return memcpy(allocate(*size), data->d_buf, *size);
}

/* Where variables live and what macros say is most of the rest, and of no use here. */
static bool is_needed(const char *name)
{
	return (!strncmp(name, ".debug_", strlen(".debug_")) && !strstr(name, "_loc") && !strstr(name, "_mac")) ||
	       !strcmp(name, ".gnu_debugaltlink");
}

static bool needs_zstd(Elf *elf)
{
	for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section))
		if (is_needed(name_of(elf, section)) && has_zstd(section, &(GElf_Chdr){0}))
			return true;
	return false;
}

static Dwarf *dwarf_of_unpacked_copy(Elf *elf)
{
	AUTO_ELF_IMAGE struct elf_image image = {0};

	for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
		const char *name = name_of(elf, section);
		size_t size;

		if (!is_needed(name))
			continue;
		void *bytes = section_unpack(section, &size);
		elf_image_take(&image, name, bytes, size);
		if ((!bytes && has_zstd(section, &(GElf_Chdr){0})) || image.sections.count > DEBUG_SECTION_LIMIT ||
		    elf_image_size(&image) > UNPACKED_LIMIT)
			return NULL;
	}
	/* libdw maps the file. */
	AUTO_CLOSE int file = elf_image_write(&image, "debug");
	return dwarf_begin(file, DWARF_C_READ);
}

Dwarf *dwarf_of_elf(Elf *elf, const char **problem)
{
	if (!needs_zstd(elf))
		return dwarf_begin_elf(elf, DWARF_C_READ, NULL);
	Dwarf *dwarf = dwarf_of_unpacked_copy(elf);
	if (!dwarf)
		*problem = "its zstd sections are damaged, or unpack to over 4 GiB or 1,000 times their size";
	return dwarf;
}
