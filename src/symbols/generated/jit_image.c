#include "symbols/generated/jit_image.h"

#include <byteswap.h>
#include <fcntl.h>
#include <glob.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>
#include <zlib.h>

struct build_id_note {
	Elf64_Nhdr header;
	char owner[sizeof(ELF_NOTE_GNU)];
	uint32_t id[2];
};

void held_images_deinit(struct held_images *held)
{
	ARRAY_FOR_EACH (descriptor, held->descriptors)
		cleanup_close(descriptor);
	free(held->descriptors.items);
	*held = (struct held_images){0};
}

void held_images_renew(struct held_images *held)
{
	glob_t links;

	held_images_deinit(held);
	if (glob("/proc/self/fd/*", GLOB_NOSORT, NULL, &links))
		return;
	for (size_t i = 0; i < links.gl_pathc; i++) {
		char start[sizeof("/memfd:" JIT_IMAGE_PREFIX)] = "";

		if (readlink(links.gl_pathv[i], start, sizeof(start) - 1) > 0 &&
		    !strcmp(start, "/memfd:" JIT_IMAGE_PREFIX))
			*ARRAY_PUSH(held->descriptors) = open(links.gl_pathv[i], O_RDONLY | O_CLOEXEC);
	}
	globfree(&links);
}

void jit_image_add_unwind_rules(struct elf_image *image, void *bytes, size_t size, uint64_t address)
{
	struct image_section *section = elf_image_take(image, ".eh_frame", bytes, size);

	section->flags = SHF_ALLOC;
	section->address = address;
}

static void add_function(struct elf_image *image, const struct jit_function *function, void *code)
{
	struct image_section *text = elf_image_take(image, ".text", code, function->size);
	const Elf64_Sym symbols[2] = {[1] = {.st_name = 1,
					     .st_info = ELF64_ST_INFO(STB_GLOBAL, STT_FUNC),
					     .st_shndx = image->sections.count,
					     .st_value = function->start,
					     .st_size = function->size}};
	struct text_buffer names;

	text->flags = SHF_ALLOC | SHF_EXECINSTR;
	text->address = function->start;
	elf_image_copy(image, ".symtab", symbols, sizeof(symbols))->type = SHT_SYMTAB;
	put_string(text_buffer_open(&names), "");
	put_string(names.stream, function->name);
	elf_image_take_text(image, ".strtab", &names)->type = SHT_STRTAB;
}

int jit_image_write(struct elf_image *image, const struct jit_function *function, void *code)
{
	struct build_id_note note = {{sizeof(note.owner), sizeof(note.id), NT_GNU_BUILD_ID}, ELF_NOTE_GNU};

	add_function(image, function, code);
	ARRAY_FOR_EACH (section, image->sections) {
		if (!section->size)
			continue;
		note.id[0] = crc32_z(note.id[0], section->bytes, section->size);
		note.id[1] = adler32_z(note.id[1], section->bytes, section->size);
	}
	elf_image_copy(image, ".note.gnu.build-id", &note, sizeof(note))->type = SHT_NOTE;
	AUTO_FREE char *name =
		string_format(JIT_IMAGE_PREFIX "%08" PRIx32 "%08" PRIx32, bswap_32(note.id[0]), bswap_32(note.id[1]));
	return elf_image_write(image, name);
}
