#include "symbols/binary.h"

#include "base/clock.h"
#include "base/debug.h"
#include "base/file.h"
#include "symbols/elf/layout.h"
#include "symbols/frame_table.h"
#include "symbols/function_table.h"
#include "symbols/loaded_image.h"
#include "symbols/mapped_file.h"
#include "symbols/outlined.h"
#include "symbols/twins.h"
#include "symbols/variables.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A build runs the same few tools again and again, so some binaries are kept while no process maps them. */
#define IDLE_BINARY_LIMIT 32
#define OUTLINE_NESTING_LIMIT 8

struct binary {
	char *path;
	const char *name;
	struct location located; /* what its locations share; a name lasts for the run, so not before the first */
	int file;		 /* -1 if it cannot be opened, or no descriptor can be spared */
	struct timespec changed;
	struct binary **held_as; /* its value in binaries.held, or NULL */
	/* From the last process to map it. */
	struct mapped_file mapped;
	struct viewpoint viewpoint;
	unsigned users;
	uint64_t released_at, serial;
	bool loaded;
	struct function_table table;
	struct twins twins;
	struct frame_table *frames;  /* made when first asked for */
	struct variables *variables; /* likewise */
	struct map distances;	     /* by the variable's name */
};

static char *path_without_deleted_mark(const char *path)
{
	static const char mark[] = " (deleted)";
	size_t length = strlen(path);

	if (length > strlen(mark) && !strcmp(path + length - strlen(mark), mark))
		length -= strlen(mark);
	return string_format("%.*s", (int)length, path);
}

/* Known by its time of change too, because an inode can be written anew between two runs of it. */
static struct binary *obtain_binary(struct binaries *binaries, const struct mapped_file *mapped, int file)
{
	struct stat status;
	struct timespec changed = mapped->inode && !fstat(file, &status) ? status.st_mtim : (struct timespec){-1, -1};
	AUTO_FREE char *identity = string_format("%" PRIx64 " %" PRIx64 " %ld %ld %s", mapped->device, mapped->inode,
						 (long)changed.tv_sec, changed.tv_nsec, mapped->path);
	struct binary *binary = map_obtain(&binaries->by_identity, identity, strlen(identity), sizeof(*binary));

	if (!binary->path) {
		*binary = (struct binary){.path = string_copy(mapped->path), .file = -1, .changed = changed};
		binary->name = basename(binary->path);
	}
	return binary;
}

/* Only where stat names the file as the mapping does, which overlayfs and btrfs do not. */
static void hold(struct binaries *binaries, struct binary *binary, const struct mapped_file *mapped, int file)
{
	const uint64_t key[] = {mapped->device, mapped->inode};
	struct stat status;

	binary->file = file;
	if (fstat(file, &status) || status.st_dev != mapped->device || !mapped->inode)
		return;
	binary->held_as = map_obtain(&binaries->held, key, sizeof(key), sizeof(binary));
	if (*binary->held_as)
		(*binary->held_as)->held_as = NULL;
	*binary->held_as = binary;
}

/* An open file keeps its inode, so a build's thousands of processes need not each have their libraries opened. */
static struct binary *find_held(const struct binaries *binaries, const struct mapped_file *mapped)
{
	const uint64_t key[] = {mapped->device, mapped->inode};
	struct binary **held = map_find(&binaries->held, key, sizeof(key));
	struct stat status;

	return held && !strcmp((*held)->path, mapped->path) && !fstat((*held)->file, &status) &&
			       !memcmp(&status.st_mtim, &(*held)->changed, sizeof(status.st_mtim))
		       ? *held
		       : NULL;
}

static struct binary *open_binary(struct binaries *binaries, const struct mapped_file *mapped,
				  const struct viewpoint *viewpoint)
{
	int file = mapped->inode ? mapped_file_open(mapped, viewpoint) : vdso_open();
	struct binary *binary = obtain_binary(binaries, mapped, file);

	if (binary->file < 0 && file >= 0 && descriptor_can_be_spared(file))
		hold(binaries, binary, mapped, file);
	else
		cleanup_close(&file);
	return binary;
}

struct binary *binary_acquire(struct binaries *binaries, const struct mapped_file *mapped,
			      const struct viewpoint *viewpoint)
{
	bool vdso = !strcmp(mapped->path, "[vdso]") && mapped->start > UINT32_MAX;

	if (!mapped->inode && !vdso)
		return NULL;
	AUTO_FREE char *path = path_without_deleted_mark(mapped->path);
	struct mapped_file kept = *mapped;
	kept.path = path;
	struct binary *binary = find_held(binaries, &kept) ?: open_binary(binaries, &kept, viewpoint);
	binary->mapped = kept;
	binary->mapped.path = binary->path;
	binary->mapped.time = mapped->time ?: clock_now();
	binary->viewpoint = *viewpoint;
	binary->users++;
	return binary;
}

struct binary *binary_adopt(struct binaries *binaries, int file, const char *name, const struct viewpoint *viewpoint)
{
	struct stat status;

	if (fstat(file, &status) || !descriptor_can_be_spared(file)) {
		cleanup_close(&file);
		return NULL;
	}
	const struct mapped_file mapped = {.device = status.st_dev, .inode = status.st_ino, .path = name};
	struct binary *binary = obtain_binary(binaries, &mapped, file);
	binary->file = file;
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
	twins_deinit(&binary->twins);
	map_clear(&binary->distances);
	frame_table_destroy(binary->frames);
	if (binary->variables)
		variables_deinit(binary->variables);
	free(binary->variables);
	if (binary->file >= 0)
		close(binary->file);
	if (binary->held_as)
		map_remove(&binaries->held, binary->held_as);
	free(binary->path);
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
	AUTO_CLOSE int file = mapped_file_open(&binary->mapped, &binary->viewpoint);
	if (file < 0)
		file = loaded_image_open(&binary->mapped);
	return elf_file_create(file, binary->path, &binary->viewpoint);
}

static void load(struct binary *binary)
{
	struct elf_file *file = open_elf(binary);

	function_table_init(&binary->table, file);
	debug_log("symbols", "%s: %s, %zu functions, build ID '%s'", binary->path,
		  file ? "read" : "cannot be opened as ELF", binary->table.ranges.count, binary->table.build_id ?: "");
	elf_file_destroy(file);
	binary->loaded = true;
}

static const struct symbol *symbol_for_address(struct names *names, const struct binary *binary, uint64_t address)
{
	AUTO_FREE char *name = string_format("%s+0x%" PRIx64, binary->name, address);

	return names_symbol(names, name, binary->name);
}

static char *name_of_range(struct binary *binary, const struct function_range *range, int nesting)
{
	const struct function_range *parent = nesting < OUTLINE_NESTING_LIMIT && is_nameless_outline(range)
						      ? outline_parent(&binary->table, binary->file, range)
						      : NULL;
	AUTO_FREE char *of_parent = parent ? name_of_range(binary, parent, nesting + 1) : NULL;

	return of_parent && *of_parent != '.' ? outline_name(of_parent, range)
					      : twins_name(&binary->twins, &binary->table, range);
}

static const struct symbol *symbol_for_range(struct names *names, struct binary *binary, struct function_range *range)
{
	if (!range->symbol) {
		AUTO_FREE char *name = range->name ? name_of_range(binary, range, 0) : NULL;

		range->symbol = name ? names_symbol(names, name, binary->name)
				     : symbol_for_address(names, binary, range->start);
	}
	return range->symbol;
}

const char *binary_name(const struct binary *binary)
{
	return binary->name;
}

struct location binary_locate(struct binaries *binaries, struct binary *binary, uint64_t file_offset)
{
	struct names *names = binaries->names;
	uint64_t address;

	if (!binary->loaded)
		load(binary);
	if (!binary->located.path)
		binary->located = (struct location){.path = names_string(names, binary->path),
						    .build_id = names_string(names, binary->table.build_id),
						    .into_function = UINT64_MAX};
	struct location location = binary->located;
	location.offset = file_offset;
	if (!function_table_address(&binary->table, file_offset, &address)) {
		location.symbol = names_symbol(names, SYMBOL_UNKNOWN, binary->name);
		return location;
	}
	struct function_range *range = function_table_floor(&binary->table, address);
	if (range && address < range->end) {
		location.symbol = symbol_for_range(names, binary, range);
		location.into_function = address - range->start;
		location.function_size = range->end - range->start;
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

struct held_code binary_held_code(struct binaries *binaries, struct binary *binary)
{
	if (!binary->loaded)
		load(binary);
	binary->serial = binary->serial ?: ++binaries->loads;
	return (struct held_code){binary->file, &binary->table, binary->serial};
}

const char *binary_variable(struct binaries *binaries, struct binary *binary, uint64_t code_offset, uint64_t distance,
			    uint64_t *into)
{
	const struct segment *code = NULL;

	if (!binary->loaded)
		load(binary);
	if (!binary->variables) {
		struct elf_file *file = open_elf(binary);

		variables_init(binary->variables = allocate(sizeof(*binary->variables)), file);
		elf_file_destroy(file);
	}
	/* A mapping begins with a page, which may be before its segment does. */
	ARRAY_FOR_EACH (segment, binary->table.segments)
		if (!code && code_offset < segment->offset + segment->size)
			code = segment;
	uint64_t address = code ? code->address - code->offset + code_offset + distance : 0;
	const struct variable *variable = code ? variables_find(binary->variables, address) : NULL;
	if (!variable)
		return NULL;
	AUTO_FREE char *name = demangle(variable->name);
	*into = address - variable->start;
	return names_string(binaries->names, name);
}

bool binary_has_code(struct binary *binary)
{
	if (!binary->loaded)
		load(binary);
	return binary->table.segments.count;
}

uint64_t binary_distance_to(struct binary *binary, const char *variable)
{
	uint64_t *distance = map_find(&binary->distances, variable, strlen(variable));

	if (!distance) {
		distance = map_obtain(&binary->distances, variable, strlen(variable), sizeof(*distance));
		*distance = elf_variable_distance(binary->file, variable);
	}
	return *distance;
}

ssize_t binary_read(const struct binary *binary, void *bytes, size_t size, uint64_t file_offset)
{
	return pread(binary->file, bytes, size, (off_t)file_offset);
}
