#include "symbols/generated/jit_object.h"

#include "procfs/process_memory.h"
#include "symbols/elf/sections.h"
#include "symbols/generated/jit_image.h"

#include <gelf.h>
#include <stdlib.h>
#include <string.h>

#define SECTION_LIMIT 20000

struct parsed {
	Elf *elf;
	GElf_Ehdr header;
	Elf_Data *symbols;
	size_t names; /* the index of their section */
};

static void parsed_deinit(struct parsed *object)
{
	elf_end(object->elf);
}

#define AUTO_PARSED __attribute__((cleanup(parsed_deinit)))

static bool parse(struct parsed *parsed, struct jit_object object)
{
	GElf_Shdr header;
	size_t count;

	elf_version(EV_CURRENT);
	*parsed = (struct parsed){.elf = elf_memory(object.bytes, object.size)};
	if (!gelf_getehdr(parsed->elf, &parsed->header) || parsed->header.e_ident[EI_CLASS] != ELFCLASS64 ||
	    parsed->header.e_ident[EI_DATA] != ELFDATA2LSB || elf_getshdrnum(parsed->elf, &count) ||
	    count > SECTION_LIMIT)
		return false;
	for (Elf_Scn *section = NULL; !parsed->symbols && (section = elf_nextscn(parsed->elf, section));)
		if (gelf_getshdr(section, &header) && header.sh_type == SHT_SYMTAB) {
			parsed->symbols = elf_getdata(section, NULL);
			parsed->names = header.sh_link;
		}
	return true;
}

/* Zeroed if there is none. */
static GElf_Shdr header_of(Elf_Scn *section)
{
	GElf_Shdr header;

	return gelf_getshdr(section, &header) ? header : (GElf_Shdr){0};
}

static uint64_t address_of(const struct parsed *object, const GElf_Sym *symbol)
{
	GElf_Shdr section = header_of(elf_getscn(object->elf, symbol->st_shndx));

	return symbol->st_value +
	       (object->header.e_type == ET_REL && section.sh_flags & SHF_ALLOC ? section.sh_addr : 0);
}

bool jit_object_list(struct jit_object object, void (*visit)(void *context, struct jit_function function),
		     void *context)
{
	AUTO_PARSED struct parsed parsed;
	GElf_Sym symbol;

	if (!parse(&parsed, object))
		return false;
	for (int i = 1; gelf_getsym(parsed.symbols, i, &symbol); i++) {
		char *name = elf_strptr(parsed.elf, parsed.names, symbol.st_name);

		if (name && GELF_ST_TYPE(symbol.st_info) == STT_FUNC && symbol.st_shndx != SHN_UNDEF)
			visit(context, (struct jit_function){address_of(&parsed, &symbol), symbol.st_size, name});
	}
	return true;
}

/* Those that debug information and unwind rules use. */
static const struct relocation_kind {
	unsigned machine, type, size;
	bool relative;
} relocation_kinds[] = {
	{EM_X86_64, R_X86_64_64, 8},
	{EM_X86_64, R_X86_64_32, 4},
	{EM_X86_64, R_X86_64_PC64, 8, true},
	{EM_X86_64, R_X86_64_PC32, 4, true},
	{EM_AARCH64, R_AARCH64_ABS64, 8},
	{EM_AARCH64, R_AARCH64_ABS32, 4},
	{EM_AARCH64, R_AARCH64_PREL64, 8, true},
	{EM_AARCH64, R_AARCH64_PREL32, 4, true},
};

static void apply(const struct parsed *object, const GElf_Rela *relocation, const struct image_section *copy)
{
	uint64_t at = relocation->r_offset;
	GElf_Sym symbol;

	for (const struct relocation_kind *kind = relocation_kinds;
	     kind < relocation_kinds + COUNT_OF(relocation_kinds); kind++) {
		if (kind->machine != object->header.e_machine || kind->type != GELF_R_TYPE(relocation->r_info) ||
		    at > copy->size || kind->size > copy->size - at ||
		    !gelf_getsym(object->symbols, (int)GELF_R_SYM(relocation->r_info), &symbol))
			continue;
		uint64_t value =
			address_of(object, &symbol) + relocation->r_addend - (kind->relative ? copy->address + at : 0);
		memcpy((char *)copy->bytes + at, &value, kind->size);
	}
}

static void relocate(const struct parsed *object, Elf_Scn *original, const struct image_section *copy)
{
	GElf_Rela relocation;

	for (Elf_Scn *section = NULL;
	     object->header.e_type == ET_REL && (section = elf_nextscn(object->elf, section));) {
		GElf_Shdr header = header_of(section);

		if (header.sh_type != SHT_RELA || header.sh_info != elf_ndxscn(original))
			continue;
		for (int i = 0; gelf_getrela(elf_getdata(section, NULL), i, &relocation); i++)
			apply(object, &relocation, copy);
		return;
	}
}

/* NULL if it has none, or too many. */
static const Elf_Data *bytes_of(Elf_Scn *section, size_t limit)
{
	const Elf_Data *data = elf_rawdata(section, NULL);

	return data && data->d_buf && data->d_size && data->d_size <= limit ? data : NULL;
}

static void add_unwind_rules(struct elf_image *image, const struct parsed *object, uint64_t code_address)
{
	Elf_Scn *section = section_named(object->elf, NULL, ".eh_frame");
	const Elf_Data *data = bytes_of(section, JIT_TABLES_LIMIT);

	if (!data)
		return;
	/* Rules that were never loaded must still be within reach of the code. */
	jit_image_add_unwind_rules(image, memcpy(allocate(data->d_size), data->d_buf, data->d_size), data->d_size,
				   header_of(section).sh_addr ?: code_address);
	relocate(object, section, &image->sections.items[image->sections.count - 1]);
}

static void add_debug_sections(struct elf_image *image, const struct parsed *object)
{
	static const char *const names[] = {".debug_frame",    ".debug_line",	     ".debug_line_str", ".debug_abbrev",
					    ".debug_str",      ".debug_str_offsets", ".debug_addr",	".debug_ranges",
					    ".debug_rnglists", ".debug_info"};

	for (size_t i = 0; i < COUNT_OF(names); i++) {
		Elf_Scn *section = section_named(object->elf, NULL, names[i]);
		const Elf_Data *data = bytes_of(section, JIT_TABLES_LIMIT - elf_image_size(image));

		if (data)
			relocate(object, section, elf_image_copy(image, names[i], data->d_buf, data->d_size));
	}
}

static bool copy_own_code(const struct parsed *object, const struct jit_function *function, void *code)
{
	for (Elf_Scn *section = NULL; (section = elf_nextscn(object->elf, section));) {
		GElf_Shdr header = header_of(section);
		const Elf_Data *data = header.sh_flags & SHF_EXECINSTR ? bytes_of(section, SIZE_MAX) : NULL;
		uint64_t into = function->start - header.sh_addr;

		if (data && into < data->d_size && function->size <= data->d_size - into)
			return memcpy(code, (char *)data->d_buf + into, function->size);
	}
	return false;
}

int jit_object_image(struct jit_object object, const struct jit_function *function, pid_t tid)
{
	AUTO_ELF_IMAGE struct elf_image image = {0};
	AUTO_PARSED struct parsed parsed;

	if (!parse(&parsed, object) || function->size > JIT_CODE_LIMIT)
		return -1;
	void *code = allocate(function->size);
	if ((!tid || process_memory_read(tid, function->start, code, function->size) != (ssize_t)function->size) &&
	    !copy_own_code(&parsed, function, code)) {
		free(code);
		return -1;
	}
	add_unwind_rules(&image, &parsed, function->start);
	add_debug_sections(&image, &parsed);
	return jit_image_write(&image, function, code);
}
