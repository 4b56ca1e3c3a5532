/* Writing small ELF files in memory, so that libdw can read what it would not take as it is. */
#pragma once

#include "base/memory.h"

#include <elf.h>
#include <stdint.h>

struct image_section {
	const char *name;
	uint32_t type;
	uint64_t flags, address;
	void *bytes;
	size_t size;
};

/* Zeroed is empty. It owns its sections' bytes, but not their names. A symbol table's strings must follow it. */
struct elf_image {
	ARRAY(struct image_section) sections;
};

void elf_image_deinit(struct elf_image *image);
#define AUTO_ELF_IMAGE __attribute__((cleanup(elf_image_deinit)))

/* Each adds a section of plain data, which may be changed until the next is added. The first takes the bytes. */
struct image_section *elf_image_take(struct elf_image *image, const char *name, void *bytes, size_t size);
struct image_section *elf_image_copy(struct elf_image *image, const char *name, const void *bytes, size_t size);
struct image_section *elf_image_take_text(struct elf_image *image, const char *name, struct text_buffer *buffer);
size_t elf_image_size(const struct elf_image *image);
/* A new descriptor, or -1. /proc shows the name. */
int elf_image_write(const struct elf_image *image, const char *name);

/* The low `size` bytes, least first. */
void put_number(FILE *stream, uint64_t value, size_t size);
void put_string(FILE *stream, const char *text);
