#include "symbols/elf_file.h"

#include "base/memory.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

struct elf_file {
	Dwfl *session;
	Dwfl_Module *module;
	Elf *elf;	/* the session's, once it has asked for it */
	int descriptor; /* likewise */
	char *path, *debug_path, *build_id;
	struct viewpoint viewpoint;
	bool shared_part_found;
};

/* A debug file is known by its build ID or, if the binary has none, by its checksum. */
struct wanted {
	const char *build_id;
	GElf_Word checksum;
};

static char *hexadecimal(const unsigned char *bytes, ssize_t length)
{
	char *text = allocate(2 * MAX(length, 0) + 1);

	for (ssize_t i = 0; i < length; i++)
		snprintf(text + 2 * i, 3, "%02x", bytes[i]);
	return text;
}

static char *build_id_of(Elf *elf)
{
	const void *bytes = NULL;
	ssize_t length = dwelf_elf_gnu_build_id(elf, &bytes);

	return hexadecimal(bytes, length);
}

static GElf_Word checksum_of(int descriptor)
{
	unsigned char block[16384];
	uLong checksum = 0;
	ssize_t size;

	for (off_t at = 0; (size = pread(descriptor, block, sizeof(block), at)) > 0; at += size)
		checksum = crc32(checksum, block, size);
	return checksum;
}

static bool is_wanted(int descriptor, struct wanted wanted)
{
	Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
	AUTO_FREE char *build_id = elf_kind(elf) == ELF_K_ELF ? build_id_of(elf) : NULL;

	elf_end(elf);
	return build_id && !strcmp(build_id, wanted.build_id) &&
	       (*build_id || checksum_of(descriptor) == wanted.checksum);
}

/* A container's debug files are often installed outside it. */
static int open_wanted(const struct elf_file *file, const char *path, struct wanted wanted)
{
	const struct viewpoint viewpoints[] = {file->viewpoint, viewpoint_outside(&file->viewpoint)};
	/* A checksum takes reading the whole file. */
	off_t size_limit = *wanted.build_id ? BINARY_SIZE_LIMIT : (off_t)1 << 30;

	for (int i = 0; i <= file->viewpoint.contained; i++) {
		int descriptor = target_file_open(&viewpoints[i], path, size_limit);

		if (descriptor >= 0 && is_wanted(descriptor, wanted))
			return descriptor;
		cleanup_close(&descriptor);
	}
	return -1;
}

/* In the places where gdb looks. `name` may be NULL, or relative to the directory of `origin`. */
static int seek(const struct elf_file *file, const char *origin, const char *name, struct wanted wanted, char **found)
{
	AUTO_FREE char *directory = string_format("%.*s", (int)(basename(origin) - origin), origin);
	const char *id = wanted.build_id;
	char *paths[] = {
		*id ? string_format(DEBUG_DIRECTORY "/.build-id/%.2s/%s.debug", id, id + 2) : NULL,
		name ? string_format("%s%s", *name == '/' ? "" : directory, name) : NULL,
		name ? string_format("%s.debug/%s", directory, name) : NULL,
		name ? string_format(DEBUG_DIRECTORY "%s%s", directory, name) : NULL,
	};
	int descriptor = -1;

	for (size_t i = 0; i < COUNT_OF(paths); i++) {
		if (descriptor < 0 && paths[i] && (descriptor = open_wanted(file, paths[i], wanted)) >= 0)
			*found = string_copy(paths[i]);
		free(paths[i]);
	}
	return descriptor;
}

static int seek_shared_part(struct elf_file *file, Dwarf *dwarf, char **found)
{
	const char *name;
	const void *bytes = NULL;
	ssize_t length = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &bytes);

	if (length <= 0)
		return -1;
	AUTO_FREE char *build_id = hexadecimal(bytes, length);
	int descriptor = seek(file, file->debug_path ?: file->path, name, (struct wanted){.build_id = build_id}, found);
	Dwarf *shared = descriptor < 0 ? NULL : dwarf_begin(descriptor, DWARF_C_READ);
	file->shared_part_found = shared;
	dwarf_end(shared);
	return descriptor;
}

/* libdwfl calls this for the debug file, and once it has read that, for dwz's shared file. */
static int find_debug_file(Dwfl_Module *module, void **context, const char *module_name, Dwarf_Addr base,
			   const char *file_name, const char *link, GElf_Word checksum, char **found)
{
	struct elf_file *file = *context;
	Dwarf_Addr bias;

	(void)module_name, (void)base, (void)file_name;
	dwfl_module_info(module, NULL, NULL, NULL, &bias, NULL, NULL, NULL);
	if (bias != (Dwarf_Addr)-1)
		return seek_shared_part(file, dwfl_module_getdwarf(module, &bias), found);

	AUTO_FREE char *usual_link = string_format("%s.debug", basename(file->path));
	int descriptor = seek(file, file->path, link ?: usual_link, (struct wanted){file->build_id, checksum}, found);
	if (descriptor >= 0 && !file->debug_path)
		file->debug_path = string_copy(*found);
	return descriptor;
}

static int hand_over_elf(Dwfl_Module *module, void **context, const char *module_name, Dwarf_Addr base,
			 char **file_name, Elf **elf)
{
	const struct elf_file *file = *context;

	(void)module, (void)module_name, (void)base, (void)file_name;
	*elf = file->elf;
	return file->descriptor;
}

static bool report_module(struct elf_file *file)
{
	static const Dwfl_Callbacks callbacks = {.find_elf = hand_over_elf, .find_debuginfo = find_debug_file};
	Dwarf_Addr start = UINT64_MAX, end = 0;
	GElf_Phdr segment;
	void **context;

	for (int i = 0; gelf_getphdr(file->elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD) {
			start = MIN(start, segment.p_vaddr & -segment.p_align);
			end = MAX(end, segment.p_vaddr + segment.p_memsz);
		}
	file->session = start < end ? dwfl_begin(&callbacks) : NULL;
	file->module = file->session ? dwfl_report_module(file->session, file->path, start, end) : NULL;
	if (!file->module || dwfl_report_end(file->session, NULL, NULL))
		return false;
	dwfl_module_info(file->module, &context, NULL, NULL, NULL, NULL, NULL, NULL);
	*context = file;
	return true;
}

struct elf_file *elf_file_create(int descriptor, const char *path, const struct viewpoint *viewpoint)
{
	struct elf_file *file = allocate(sizeof(*file));
	Dwarf_Addr bias;

	*file = (struct elf_file){.descriptor = fcntl(descriptor, F_DUPFD_CLOEXEC, 0),
				  .path = string_copy(path),
				  .viewpoint = *viewpoint};
	elf_version(EV_CURRENT);
	/* Read, not mapped: copying a new library over the file would otherwise end pftop with SIGBUS. */
	file->elf = elf_begin(file->descriptor, ELF_C_READ, NULL);
	if (elf_kind(file->elf) == ELF_K_ELF && report_module(file)) {
		file->build_id = build_id_of(file->elf);
		if (dwfl_module_getelf(file->module, &bias))
			return file;
	} else {
		elf_end(file->elf);
		cleanup_close(&file->descriptor);
	}
	elf_file_destroy(file);
	return NULL;
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	dwfl_end(file->session);
	free(file->path);
	free(file->debug_path);
	free(file->build_id);
	free(file);
}

Dwfl_Module *elf_file_module(const struct elf_file *file)
{
	return file->module;
}

Dwarf *elf_file_dwarf(struct elf_file *file, Dwarf_Addr *bias)
{
	Dwarf *dwarf = dwfl_module_getdwarf(file->module, bias);
	const char *name;
	const void *build_id;

	return dwarf && (file->shared_part_found || dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &build_id) <= 0) ? dwarf
														: NULL;
}

const char *elf_file_build_id(const struct elf_file *file)
{
	return file->build_id;
}
