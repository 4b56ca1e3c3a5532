#include "symbols/elf_file.h"

#include "base/memory.h"
#include "symbols/elf/sections.h"
#include "symbols/split_dwarf.h"

#include <elfutils/libdwelf.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <zlib.h>

#define DEBUG_DIRECTORY "/usr/lib/debug"

/* Debug information that lies in a file of its own. */
struct debug_file {
	char *path;
	int descriptor;
	Elf *elf;
	Dwarf *dwarf;
};

struct elf_file {
	Dwfl *session;
	Dwfl_Module *module;
	Elf *elf;	/* the session's, once it has asked for it */
	int descriptor; /* likewise */
	char *path, *build_id;
	struct viewpoint viewpoint;
	bool dwarf_sought;
	Dwarf *own_dwarf, *dwarf; /* the second is the one to use */
	struct debug_file separate, shared;
	struct split_dwarf split;
	char *problem;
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

static int seek_debug_file(const struct elf_file *file, char **found)
{
	AUTO_FREE char *usual_link = string_format("%s.debug", basename(file->path));
	GElf_Word checksum = 0;
	const char *link = dwelf_elf_gnu_debuglink(file->elf, &checksum);

	return seek(file, file->path, link ?: usual_link, (struct wanted){file->build_id, checksum}, found);
}

/* libdwfl is asked only for symbols. */
static int find_debug_file(Dwfl_Module *module, void **context, const char *module_name, Dwarf_Addr base,
			   const char *file_name, const char *link, GElf_Word checksum, char **found)
{
	(void)module, (void)module_name, (void)base, (void)file_name, (void)link, (void)checksum;
	return seek_debug_file(*context, found);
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

static void close_debug_file(struct debug_file *debug)
{
	if (!debug->path)
		return;
	dwarf_end(debug->dwarf);
	elf_end(debug->elf);
	close(debug->descriptor);
	free(debug->path);
}

void elf_file_destroy(struct elf_file *file)
{
	if (!file)
		return;
	split_dwarf_deinit(&file->split);
	dwarf_end(file->own_dwarf);
	close_debug_file(&file->separate);
	close_debug_file(&file->shared);
	dwfl_end(file->session);
	free(file->path);
	free(file->problem);
	free(file->build_id);
	free(file);
}

Dwfl_Module *elf_file_module(const struct elf_file *file)
{
	return file->module;
}

static bool ends_in_nul(const Elf_Data *names)
{
	return names && names->d_buf && names->d_size && !((const char *)names->d_buf)[names->d_size - 1];
}

/* Where there are no sections, libdw finds the names through the dynamic segment. */
static bool has_sound_dynamic_names(Elf *elf)
{
	GElf_Phdr segment;
	GElf_Dyn entry;
	uint64_t start = 0, size = 0;

	for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
		Elf_Data *data = segment.p_type == PT_DYNAMIC
					 ? elf_getdata_rawchunk(elf, segment.p_offset, segment.p_filesz, ELF_T_DYN)
					 : NULL;

		for (int n = 0; gelf_getdyn(data, n, &entry) && entry.d_tag != DT_NULL; n++) {
			start = entry.d_tag == DT_STRTAB ? entry.d_un.d_ptr : start;
			size = entry.d_tag == DT_STRSZ ? entry.d_un.d_val : size;
		}
	}
	for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
		if (segment.p_type == PT_LOAD && start - segment.p_vaddr < segment.p_memsz)
			return ends_in_nul(elf_getdata_rawchunk(elf, start - segment.p_vaddr + segment.p_offset, size,
								ELF_T_BYTE));
	return false;
}

/* libdw hands out a name without seeing that it ends within its section. */
static bool has_sound_names(Elf *elf)
{
	bool any = false;
	GElf_Shdr header;

	for (Elf_Scn *section = elf_nextscn(elf, NULL); section; section = elf_nextscn(elf, section)) {
		if (!gelf_getshdr(section, &header) || (header.sh_type != SHT_SYMTAB && header.sh_type != SHT_DYNSYM))
			continue;
		const Elf_Data *names = elf_getdata(elf_getscn(elf, header.sh_link), NULL);

		if (!ends_in_nul(names) || !header.sh_entsize || header.sh_size < header.sh_entsize)
			return false;
		any = true;
	}
	return any || has_sound_dynamic_names(elf);
}

struct symbol_walk symbol_walk_of(const struct elf_file *file)
{
	struct symbol_walk walk = {.module = file ? file->module : NULL};

	if (walk.module && dwfl_module_getelf(walk.module, &walk.bias))
		walk.count = dwfl_module_getsymtab(walk.module);
	return walk;
}

bool symbol_walk_next(struct symbol_walk *walk)
{
	while (++walk->index < walk->count) {
		Elf *elf;

		walk->name = dwfl_module_getsym_info(walk->module, walk->index, &walk->symbol, &walk->address,
						     &walk->section, &elf, NULL);
		if (walk->name)
			return elf == walk->checked || has_sound_names(walk->checked = elf);
	}
	return false;
}

static Dwarf *read_dwarf(struct elf_file *file, Elf *elf, const char *path)
{
	const char *problem = NULL;
	Dwarf *dwarf = elf ? dwarf_of_elf(elf, &problem) : NULL;

	if (problem && !file->problem)
		file->problem = string_format("Cannot read the debug information of %s: %s. Build it again, or "
					      "with -Wl,--compress-debug-sections=zlib.",
					      path, problem);
	return dwarf;
}

static Dwarf *read_debug_file(struct elf_file *file, struct debug_file *debug, int descriptor)
{
	debug->descriptor = descriptor;
	debug->elf = elf_begin(descriptor, ELF_C_READ, NULL);
	debug->dwarf = read_dwarf(file, debug->elf, debug->path);
	return debug->dwarf;
}

/* False if dwz has moved a part to a file that cannot be found. libdw would go on to seek that by itself. */
static bool join_shared_part(struct elf_file *file, Dwarf *dwarf)
{
	const char *name, *origin = file->separate.path ?: file->path;
	const void *bytes = NULL;
	ssize_t length = dwelf_dwarf_gnu_debugaltlink(dwarf, &name, &bytes);

	if (length <= 0)
		return true;
	AUTO_FREE char *build_id = hexadecimal(bytes, length);
	int descriptor = seek(file, origin, name, (struct wanted){.build_id = build_id}, &file->shared.path);
	Dwarf *shared = read_debug_file(file, &file->shared, descriptor);
	dwarf_setalt(dwarf, shared);
	return shared && dwelf_dwarf_gnu_debugaltlink(shared, &name, &bytes) <= 0;
}

Dwarf *elf_file_dwarf(struct elf_file *file, Dwarf_Addr *bias)
{
	*bias = 0;
	if (file->dwarf_sought)
		return file->dwarf;
	file->dwarf_sought = true;
	file->own_dwarf = read_dwarf(file, file->elf, file->path);
	Dwarf *dwarf =
		file->own_dwarf ?: read_debug_file(file, &file->separate, seek_debug_file(file, &file->separate.path));
	file->dwarf = dwarf && join_shared_part(file, dwarf) ? dwarf : NULL;
	return file->dwarf;
}

Dwarf_Die elf_file_full_unit(struct elf_file *file, Dwarf_Die *unit)
{
	const char *name = split_unit_name(unit);
	Dwarf_Die full = *unit;

	if (name && !split_dwarf_find(&file->split, file->path, &file->viewpoint, unit, &full) && !file->problem)
		file->problem = string_format("Inlined functions are not told apart: %s is missing, damaged or of "
					      "another build. Put it, or %s.dwp, beside the binary.",
					      name, basename(file->path));
	return full;
}

const char *elf_file_problem(const struct elf_file *file)
{
	return file->problem;
}

const char *elf_file_build_id(const struct elf_file *file)
{
	return file->build_id;
}
