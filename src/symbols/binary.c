#include "symbols/binary.h"

#include "base/file.h"
#include "symbols/function_table.h"

#include <elf.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* A build runs the same few tools again and again, so some binaries are kept while no process maps them. */
#define IDLE_BINARY_LIMIT 32

/* With its time of change, because an inode can be written anew between two runs of it. */
struct identity {
	uint64_t device, inode, changed;
	const char *path;
};

struct binary {
	const char *path, *name;
	int file;
	pid_t tid;
	unsigned users;
	uint64_t released_at;
	bool loaded;
	struct function_table table;
};

int open_regular_file(const char *path)
{
	struct stat status;

	if (stat(path, &status) || !S_ISREG(status.st_mode))
		return -1;
	return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK | O_NOCTTY);
}

/* On overlayfs and btrfs, whose devices are anonymous, stat gives another device than the mapping does. */
static bool is_mapped_file(const struct stat *status, const struct mapped_file *mapped, bool through_process)
{
	return status->st_ino == mapped->inode &&
	       (through_process || status->st_dev == mapped->device || !major(status->st_dev));
}

static int open_mapped_file(const struct mapped_file *mapped, const char *path, struct stat *status)
{
	AUTO_FREE char *in_its_root = string_format("/proc/%d/root%s", mapped->tid, path);
	AUTO_FREE char *its_program = string_format("/proc/%d/exe", mapped->tid);
	AUTO_FREE char *its_mapping =
		string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapped->tid, mapped->start, mapped->end);
	const char *const candidates[] = {in_its_root, its_program, its_mapping, path};

	for (size_t i = 0; i < COUNT_OF(candidates); i++) {
		int file = open_regular_file(candidates[i]);

		if (file < 0)
			continue;
		if (!fstat(file, status) && is_mapped_file(status, mapped, candidates[i] != path))
			return file;
		close(file);
	}
	return -1;
}

/* Every 64-bit process has the same vDSO as pftop. It ends with its section headers. */
static int open_vdso(void)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	int file = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (file >= 0 && !write_all(file, image, image->e_shoff + image->e_shnum * image->e_shentsize)) {
		close(file);
		return -1;
	}
	return file;
}

static const char *path_without_deleted_mark(struct names *names, const char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path);

	if (length > strlen(mark) && !strcmp(path + length - strlen(mark), mark))
		length -= strlen(mark);
	AUTO_FREE char *bare = string_format("%.*s", (int)length, path);
	return names_string(names, bare);
}

struct binary *binary_acquire(struct binaries *binaries, const struct mapped_file *mapped)
{
	bool vdso = !strcmp(mapped->path, "[vdso]") && mapped->start > UINT32_MAX;
	struct stat status;

	if (!mapped->inode && !vdso)
		return NULL;
	const char *path = path_without_deleted_mark(binaries->names, mapped->path);
	int file = vdso ? open_vdso() : open_mapped_file(mapped, path, &status);
	struct identity identity = {.device = mapped->device, .inode = mapped->inode, .path = path};
	if (file >= 0 && !vdso)
		identity.changed = 1 + status.st_mtim.tv_sec * UINT64_C(1000000000) + status.st_mtim.tv_nsec;

	struct binary *binary = map_obtain(&binaries->by_identity, &identity, sizeof(identity), sizeof(*binary));
	if (!binary->path)
		*binary = (struct binary){.path = path, .name = basename(path), .file = file};
	else if (file >= 0)
		close(file);
	binary->tid = mapped->tid;
	binary->users++;
	return binary;
}

void binary_share(struct binary *binary)
{
	binary->users++;
}

static void forget(struct binaries *binaries, struct binary *binary)
{
	if (binary->loaded)
		function_table_deinit(&binary->table);
	if (binary->file >= 0)
		close(binary->file);
	map_remove(&binaries->by_identity, binary);
}

void binary_release(struct binaries *binaries, struct binary *binary)
{
	struct binary *oldest = binary;
	size_t idle = 0;

	if (--binary->users)
		return;
	binary->released_at = ++binaries->releases;
	MAP_FOR_EACH (struct binary, other, &binaries->by_identity) {
		idle += !other->users;
		if (!other->users && other->released_at < oldest->released_at)
			oldest = other;
	}
	if (idle > IDLE_BINARY_LIMIT)
		forget(binaries, oldest);
}

void binaries_deinit(struct binaries *binaries)
{
	MAP_FOR_EACH (struct binary, binary, &binaries->by_identity)
		forget(binaries, binary);
}

static void load(struct binary *binary)
{
	AUTO_FREE char *root = string_format("/proc/%d/root", binary->tid);
	AUTO_FREE char *in_its_root = string_format("%s%s", root, binary->path);

	function_table_init(&binary->table, binary->file, access(root, F_OK) ? binary->path : in_its_root, root);
	binary->loaded = true;
}

static const struct symbol *symbol_for_address(struct names *names, const struct binary *binary, uint64_t address)
{
	AUTO_FREE char *name = string_format("%s+0x%" PRIx64, binary->name, address);

	return names_symbol(names, name, binary->name);
}

static const struct symbol *symbol_for_range(struct names *names, const struct binary *binary,
					     struct function_range *range)
{
	if (!range->symbol) {
		AUTO_FREE char *name = range->name ? demangle(range->name) : NULL;

		range->symbol = name ? names_symbol(names, name, binary->name)
				     : symbol_for_address(names, binary, range->start);
	}
	return range->symbol;
}

struct location binary_locate(struct binaries *binaries, struct binary *binary, uint64_t file_offset)
{
	struct names *names = binaries->names;
	struct location location = {.path = binary->path, .offset = file_offset, .into_function = UINT64_MAX};
	uint64_t address;

	if (!binary->loaded)
		load(binary);
	location.build_id = names_string(names, binary->table.build_id);
	if (!function_table_address(&binary->table, file_offset, &address)) {
		location.symbol = names_symbol(names, SYMBOL_UNKNOWN, binary->name);
		return location;
	}
	struct function_range *range = function_table_floor(&binary->table, address);
	if (range && address < range->end) {
		location.symbol = symbol_for_range(names, binary, range);
		location.into_function = address - range->start;
	} else {
		/* A gap is named after where it starts, never after the function before it. */
		location.symbol = symbol_for_address(names, binary, range ? range->end : 0);
	}
	return location;
}

ssize_t binary_read(const struct binary *binary, void *bytes, size_t size, uint64_t file_offset)
{
	return pread(binary->file, bytes, size, (off_t)file_offset);
}
