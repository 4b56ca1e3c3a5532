#include "symbols/elf/image.h"

#include "base/file.h"

#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#define ALIGNMENT 8

#ifdef __aarch64__
#define OWN_MACHINE EM_AARCH64
#else
#define OWN_MACHINE EM_X86_64
#endif

struct head {
	Elf64_Ehdr file;
	Elf64_Phdr code;
};

void elf_image_deinit(struct elf_image *image)
{
	ARRAY_FOR_EACH (section, image->sections)
		free(section->bytes);
	free(image->sections.items);
}

struct image_section *elf_image_take(struct elf_image *image, const char *name, void *bytes, size_t size)
{
	struct image_section *section = ARRAY_PUSH(image->sections);

	*section = (struct image_section){.name = name, .type = SHT_PROGBITS, .bytes = bytes, .size = size};
	return section;
}

struct image_section *elf_image_copy(struct elf_image *image, const char *name, const void *bytes, size_t size)
{
	return elf_image_take(image, name, size ? memcpy(allocate(size), bytes, size) : NULL, size);
}

struct image_section *elf_image_take_text(struct elf_image *image, const char *name, struct text_buffer *buffer)
{
	char *bytes = text_buffer_close(buffer);

	return elf_image_take(image, name, bytes, buffer->size);
}

size_t elf_image_size(const struct elf_image *image)
{
	size_t size = 0;

	ARRAY_FOR_EACH (section, image->sections)
		size += section->size;
	return size;
}

static bool write_at(int file, uint64_t offset, const void *bytes, size_t size)
{
	return lseek(file, (off_t)offset, SEEK_SET) >= 0 && write_all(file, bytes, size);
}

static Elf64_Shdr header_of(const struct image_section *section, size_t index, uint64_t offset)
{
	bool symbols = section->type == SHT_SYMTAB;

	return (Elf64_Shdr){.sh_type = section->type,
			    .sh_flags = section->flags,
			    .sh_addr = section->address,
			    .sh_offset = offset,
			    .sh_size = section->size,
			    .sh_link = symbols ? index + 1 : 0,
			    .sh_info = symbols,
			    .sh_addralign = 1,
			    .sh_entsize = symbols ? sizeof(Elf64_Sym) : 0};
}

static Elf64_Phdr segment_of(const Elf64_Shdr *code)
{
	return (Elf64_Phdr){PT_LOAD,	   PF_R | PF_X,	  code->sh_offset, code->sh_addr,
			    code->sh_addr, code->sh_size, code->sh_size,   1};
}

static Elf64_Ehdr file_header(size_t section_count)
{
	return (Elf64_Ehdr){.e_ident = {ELFMAG0, ELFMAG1, ELFMAG2, ELFMAG3, ELFCLASS64, ELFDATA2LSB, EV_CURRENT},
			    .e_type = ET_EXEC,
			    .e_machine = OWN_MACHINE,
			    .e_version = EV_CURRENT,
			    .e_phoff = offsetof(struct head, code),
			    .e_shoff = sizeof(struct head),
			    .e_ehsize = sizeof(Elf64_Ehdr),
			    .e_phentsize = sizeof(Elf64_Phdr),
			    .e_phnum = 1,
			    .e_shentsize = sizeof(Elf64_Shdr),
			    .e_shnum = section_count,
			    .e_shstrndx = section_count - 1};
}

/* The headers come first, and the sections' names last. */
static bool write_image(const struct elf_image *image, int file)
{
	size_t count = image->sections.count + 2;
	AUTO_FREE Elf64_Shdr *headers = allocate(count * sizeof(*headers));
	struct head head = {.file = file_header(count)};
	uint64_t offset = sizeof(head) + count * sizeof(*headers);
	struct text_buffer names;
	bool written = true;

	put_string(text_buffer_open(&names), "");
	for (size_t i = 1; i < count - 1; i++) {
		const struct image_section *section = &image->sections.items[i - 1];

		headers[i] = header_of(section, i, offset);
		headers[i].sh_name = ftell(names.stream);
		put_string(names.stream, section->name);
		if (section->flags & SHF_EXECINSTR)
			head.code = segment_of(&headers[i]);
		written = written && write_at(file, offset, section->bytes, section->size);
		offset += roundup(section->size, ALIGNMENT);
	}
	AUTO_FREE char *text = text_buffer_close(&names);
	headers[count - 1] = (Elf64_Shdr){.sh_type = SHT_STRTAB, .sh_offset = offset, .sh_size = names.size};
	return written && write_at(file, offset, text, names.size) && write_at(file, 0, &head, sizeof(head)) &&
	       write_all(file, headers, count * sizeof(*headers));
}

int elf_image_write(const struct elf_image *image, const char *name)
{
	int file = memfd_create(name, MFD_CLOEXEC);

	if (file >= 0 && !write_image(image, file))
		close_and_forget(&file);
	return file;
}

void put_number(FILE *stream, uint64_t value, size_t size)
{
	for (size_t i = 0; i < size; i++, value >>= 8)
		fputc((unsigned char)value, stream);
}

void put_string(FILE *stream, const char *text)
{
	fwrite(text, 1, strlen(text) + 1, stream);
}
