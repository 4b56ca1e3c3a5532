#include "symbols/loaded_image.h"

#include "base/memory.h"
#include "procfs/process_memory.h"

#include <elf.h>
#include <fcntl.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

/* Reading brings the target's pages into memory. The tables that matter come first. */
#define HEAD_LIMIT (16 << 20)
#define DYNAMIC_ENTRY_LIMIT 512

static size_t read_memory(pid_t tid, uint64_t address, void *bytes, size_t size)
{
	ssize_t read = process_memory_read(tid, address, bytes, size);

	return read < 0 ? 0 : read;
}

/* glibc's loader has turned the addresses of the tables into those of this process. */
static bool copy_dynamic_section(int image, pid_t tid, uint64_t base, const Elf64_Phdr *segment)
{
	Elf64_Dyn entries[DYNAMIC_ENTRY_LIMIT];
	size_t size = read_memory(tid, base + segment->p_vaddr, entries, MIN(segment->p_filesz, sizeof(entries)));

	for (Elf64_Dyn *entry = entries; entry < entries + size / sizeof(*entry); entry++) {
		Elf64_Sxword tag = entry->d_tag;

		if ((tag == DT_SYMTAB || tag == DT_STRTAB || tag == DT_HASH || tag == DT_GNU_HASH) &&
		    entry->d_un.d_ptr >= base)
			entry->d_un.d_ptr -= base;
	}
	return pwrite(image, entries, size, (off_t)segment->p_offset) >= 0;
}

static int copy_image(const struct mapped_file *first)
{
	size_t wanted = MIN(first->end - first->start, HEAD_LIMIT);
	AUTO_FREE Elf64_Ehdr *header = allocate(wanted);
	size_t size = read_memory(first->tid, first->start, header, wanted);

	if (size < sizeof(*header) || memcmp(header->e_ident, ELFMAG, SELFMAG) != 0 ||
	    header->e_ident[EI_CLASS] != ELFCLASS64 || header->e_phoff > size ||
	    header->e_phnum > (size - header->e_phoff) / sizeof(Elf64_Phdr))
		return -1;
	/* Sections are not loaded. */
	header->e_shoff = header->e_shnum = header->e_shstrndx = 0;
	AUTO_CLOSE int image = memfd_create("image", MFD_CLOEXEC);
	bool copied = pwrite(image, header, size, 0) > 0;
	for (size_t i = 0; i < header->e_phnum; i++) {
		Elf64_Phdr segment;

		memcpy(&segment, (char *)header + header->e_phoff + i * sizeof(segment), sizeof(segment));
		if (segment.p_type == PT_DYNAMIC) {
			copied = copied && copy_dynamic_section(image, first->tid, first->start, &segment);
			break;
		}
	}
	return copied ? fcntl(image, F_DUPFD_CLOEXEC, 0) : -1;
}

/* The program may have mapped the file again by itself. The loader's copy is the nearest below the code. */
int loaded_image_open(const struct mapped_file *library)
{
	AUTO_MAPS_READER struct maps_reader maps;
	struct mapped_file first = {0};

	for (maps_reader_init(&maps, library->tid, library->tid); maps_reader_next(&maps);)
		if (maps.mapped.device == library->device && maps.mapped.inode == library->inode &&
		    !maps.mapped.offset && (!first.inode || maps.mapped.start <= library->start))
			first = maps.mapped;
	return first.inode ? copy_image(&first) : -1;
}
