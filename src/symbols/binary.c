#include "symbols/binary.h"

#include "base/clock.h"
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
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

/* A build runs the same few tools again and again, so some binaries are kept while no process maps them. */
#define IDLE_BINARY_LIMIT 32
/* Without these, pftop could no longer read /proc, and would take its targets for gone. */
#define SPARE_DESCRIPTORS 32

/* With its time of change, because an inode can be written anew between two runs of it. */
struct identity {
	uint64_t device, inode, changed;
	const char *path;
};

struct binary {
	const char *path, *name;
	int file; /* -1 if it cannot be opened, or no descriptor can be spared */
	/* From the last process to map it. */
	struct mapped_file mapped;
	struct viewpoint viewpoint;
	unsigned users;
	uint64_t released_at;
	bool loaded;
	struct function_table table;
	struct frame_table *frames; /* made when first asked for */
};

static double seconds_of(struct timespec time)
{
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* A program can end, and another be written to its inode, before pftop hears that it was mapped. */
static bool is_newer_than_mapping(const struct stat *status, const struct mapped_file *mapped)
{
	double now = clock_seconds(CLOCK_REALTIME), written = seconds_of(status->st_mtim);

	/* A time in the future is that of a file server's clock. */
	return mapped->time && written > now - (clock_now() - mapped->time) && written <= now;
}

enum route { THROUGH_OWN_ROOT, THROUGH_ITS_ROOT, THROUGH_PROCESS };

/* On overlayfs and btrfs, whose devices are anonymous, stat gives another device than the mapping does. */
static bool is_mapped_file(const struct stat *status, const struct mapped_file *mapped, enum route route)
{
	return status->st_ino == mapped->inode &&
	       (route != THROUGH_OWN_ROOT || status->st_dev == mapped->device || !major(status->st_dev)) &&
	       (route == THROUGH_PROCESS || !is_newer_than_mapping(status, mapped));
}

/* Gives the file back if it is the one that was mapped, and else closes it. */
static int checked(int file, const struct mapped_file *mapped, enum route route)
{
	struct stat status;

	if (file >= 0 && !fstat(file, &status) && is_mapped_file(&status, mapped, route))
		return file;
	cleanup_close(&file);
	return -1;
}

static int open_mapped_file(const struct mapped_file *mapped, const struct viewpoint *viewpoint)
{
	AUTO_FREE char *its_program = string_format("/proc/%d/exe", mapped->tid);
	AUTO_FREE char *its_mapping =
		string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapped->tid, mapped->start, mapped->end);
	const struct viewpoint outside = viewpoint_outside(viewpoint);
	int file = checked(target_file_open(viewpoint, mapped->path, BINARY_SIZE_LIMIT), mapped,
			   viewpoint->contained ? THROUGH_ITS_ROOT : THROUGH_OWN_ROOT);

	if (file < 0)
		file = checked(held_file_open(its_mapping, BINARY_SIZE_LIMIT), mapped, THROUGH_PROCESS);
	if (file < 0)
		file = checked(held_file_open(its_program, BINARY_SIZE_LIMIT), mapped, THROUGH_PROCESS);
	if (file < 0 && viewpoint->contained)
		file = checked(target_file_open(&outside, mapped->path, BINARY_SIZE_LIMIT), mapped, THROUGH_OWN_ROOT);
	return file;
}

/* The kernel gives the lowest free descriptor, so a high one means that few are left. */
static bool can_be_spared(int descriptor)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) &&
	       (rlim_t)descriptor + MIN(SPARE_DESCRIPTORS, limit.rlim_cur / 4) < limit.rlim_cur;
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
	struct mapped_file kept = *mapped;
	kept.path = path;
	int file = vdso ? open_vdso() : open_mapped_file(&kept, viewpoint);
	struct identity identity = {.device = mapped->device, .inode = mapped->inode, .path = path};
	if (file >= 0 && !vdso && !fstat(file, &status))
		identity.changed = 1 + status.st_mtim.tv_sec * UINT64_C(1000000000) + status.st_mtim.tv_nsec;

	struct binary *binary = map_obtain(&binaries->by_identity, &identity, sizeof(identity), sizeof(*binary));
	if (!binary->path)
		*binary = (struct binary){.path = path, .name = basename(path), .file = -1};
	if (binary->file < 0 && file >= 0 && can_be_spared(file))
		binary->file = file;
	else
		cleanup_close(&file);
	binary->mapped = kept;
	binary->mapped.time = mapped->time ?: clock_now();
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
	if (binary->file >= 0)
		return elf_file_create(binary->file, binary->path, &binary->viewpoint);
	AUTO_CLOSE int file = open_mapped_file(&binary->mapped, &binary->viewpoint);
	if (file < 0)
		file = loaded_image_open(&binary->mapped);
	return elf_file_create(file, binary->path, &binary->viewpoint);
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
