#include "symbols/binary.h"

#include "base/file.h"
#include "symbols/frame_table.h"
#include "symbols/function_table.h"
#include "symbols/loaded_image.h"

#include <elf.h>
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
	uint64_t device, inode;
	int file;
	struct viewpoint viewpoint; /* of the last process to map it */
	unsigned users;
	uint64_t released_at;
	bool loaded;
	struct function_table table;
	struct frame_table *frames; /* made when first asked for */
};

/* On overlayfs and btrfs, whose devices are anonymous, stat gives another device than the mapping does. */
static bool is_mapped_file(const struct stat *status, const struct mapped_file *mapped, bool through_process)
{
	return status->st_ino == mapped->inode &&
	       (through_process || status->st_dev == mapped->device || !major(status->st_dev));
}

/* Gives the file back if it is the one that was mapped, and else closes it. */
static int checked(int file, const struct mapped_file *mapped, bool through_process)
{
	struct stat status;

	if (file >= 0 && !fstat(file, &status) && is_mapped_file(&status, mapped, through_process))
		return file;
	cleanup_close(&file);
	return -1;
}

static int open_mapped_file(const struct mapped_file *mapped, const char *path, const struct viewpoint *viewpoint)
{
	AUTO_FREE char *its_program = string_format("/proc/%d/exe", mapped->tid);
	AUTO_FREE char *its_mapping =
		string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapped->tid, mapped->start, mapped->end);
	const struct viewpoint outside = viewpoint_outside(viewpoint);
	int file = checked(target_file_open(viewpoint, path, BINARY_SIZE_LIMIT), mapped, viewpoint->contained);

	if (file < 0)
		file = checked(held_file_open(its_mapping, BINARY_SIZE_LIMIT), mapped, true);
	if (file < 0)
		file = checked(held_file_open(its_program, BINARY_SIZE_LIMIT), mapped, true);
	if (file < 0 && viewpoint->contained)
		file = checked(target_file_open(&outside, path, BINARY_SIZE_LIMIT), mapped, false);
	return file;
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

struct binary *binary_acquire(struct binaries *binaries, const struct mapped_file *mapped,
			      const struct viewpoint *viewpoint)
{
	bool vdso = !strcmp(mapped->path, "[vdso]") && mapped->start > UINT32_MAX;
	struct stat status;

	if (!mapped->inode && !vdso)
		return NULL;
	const char *path = path_without_deleted_mark(binaries->names, mapped->path);
	int file = vdso ? open_vdso() : open_mapped_file(mapped, path, viewpoint);
	struct identity identity = {.device = mapped->device, .inode = mapped->inode, .path = path};
	if (file >= 0 && !vdso && !fstat(file, &status))
		identity.changed = 1 + status.st_mtim.tv_sec * UINT64_C(1000000000) + status.st_mtim.tv_nsec;

	struct binary *binary = map_obtain(&binaries->by_identity, &identity, sizeof(identity), sizeof(*binary));
	if (!binary->path)
		*binary = (struct binary){.path = path,
					  .name = basename(path),
					  .device = mapped->device,
					  .inode = mapped->inode,
					  .file = file};
	else if (file >= 0)
		close(file);
	binary->viewpoint = *viewpoint;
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
	frame_table_destroy(binary->frames);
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

static struct elf_file *open_elf(const struct binary *binary)
{
	AUTO_CLOSE int image =
		binary->file < 0 ? loaded_image_open(binary->viewpoint.tid, binary->device, binary->inode) : -1;

	return elf_file_create(binary->file < 0 ? image : binary->file, binary->path, &binary->viewpoint);
}

static void load(struct binary *binary)
{
	struct elf_file *file = open_elf(binary);

	function_table_init(&binary->table, file);
	elf_file_destroy(file);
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

struct frame_table *binary_frame_table(struct binary *binary, uint64_t file_offset, uint64_t *file_address)
{
	if (!binary->loaded)
		load(binary);
	if (!function_table_address(&binary->table, file_offset, file_address))
		return NULL;
	if (!binary->frames)
		binary->frames = frame_table_create(binary->file);
	return binary->frames;
}

ssize_t binary_read(const struct binary *binary, void *bytes, size_t size, uint64_t file_offset)
{
	return pread(binary->file, bytes, size, (off_t)file_offset);
}
