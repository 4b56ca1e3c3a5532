#include "symbols/moved_code.h"

#include "base/clock.h"
#include "procfs/process_files.h"
#include "procfs/process_memory.h"
#include "symbols/elf/layout.h"
#include "symbols/mapped_file.h"

#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHORTEST_WAIT_SECONDS 0.1
#define LONGEST_WAIT_SECONDS 5
#define VERDICT_SECONDS 1
#define VERDICT_LIMIT 20000
#define COMPARED_BYTES_LIMIT 65536
#define NEIGHBOUR_LIMIT 64
#define RANGE_LIMIT 256

struct verdict {
	bool known, same;
	double reached_at;
};

struct search {
	struct code_owner owner;
	ARRAY(struct mapped_file) copies, neighbours; /* only the second have paths */
	struct moved_code found;
};

static void drop_ranges(struct moved_code *moved, struct binaries *binaries, uint64_t start, uint64_t end)
{
	size_t kept = 0;

	ARRAY_FOR_EACH (range, moved->ranges)
		if (range->start < end && start < range->end)
			binary_release(binaries, range->binary);
		else
			moved->ranges.items[kept++] = *range;
	moved->ranges.count = kept;
}

void moved_code_deinit(struct moved_code *moved, struct binaries *binaries)
{
	drop_ranges(moved, binaries, 0, UINT64_MAX);
	free(moved->ranges.items);
	map_clear(&moved->verdicts);
}

void moved_code_fork(struct moved_code *child, const struct moved_code *parent)
{
	ARRAY_FOR_EACH (range, parent->ranges) {
		*ARRAY_PUSH(child->ranges) = *range;
		binary_share(range->binary);
	}
	child->suspected_at = parent->suspected_at;
}

/* Huge pages and shared memory show as deleted files. */
static bool may_be_a_copy(const struct mapped_file *mapped)
{
	if (mapped->inode)
		return !fnmatch("* (deleted)", mapped->path, 0);
	return fnmatch("\\[@(vdso|vsyscall|uprobes)]", mapped->path, FNM_EXTMATCH);
}

void moved_code_note_mapping(struct moved_code *moved, struct binaries *binaries, const struct mapped_file *mapped)
{
	if (!may_be_a_copy(mapped)) {
		drop_ranges(moved, binaries, mapped->start, mapped->end);
		return;
	}
	moved->suspected_at = clock_now();
	moved->next_look = fmin(moved->next_look, moved->suspected_at + SHORTEST_WAIT_SECONDS);
}

static void add_neighbour(struct search *search, struct mapped_file file)
{
	if (search->neighbours.count == NEIGHBOUR_LIMIT)
		return;
	file.path = string_copy(file.path);
	*ARRAY_PUSH(search->neighbours) = file;
}

/* Finds the copies, and the nearest file on either side of each. False if the process has gone. */
static bool read_maps(struct search *search)
{
	AUTO_MAPS_READER struct maps_reader maps;
	AUTO_FREE char *path = NULL;
	struct mapped_file below = {0}; /* not yet a neighbour */
	bool any = false, after_copy = false;

	for (maps_reader_init(&maps, search->owner.pid, search->owner.pid); maps_reader_next(&maps); any = true) {
		if (maps.executable && may_be_a_copy(&maps.mapped)) {
			*ARRAY_PUSH(search->copies) = maps.mapped;
			if (below.inode)
				add_neighbour(search, below);
			below.inode = 0;
			after_copy = true;
		} else if (maps.mapped.inode) {
			if (after_copy)
				add_neighbour(search, maps.mapped);
			free(path);
			below = maps.mapped;
			below.path = path = string_copy(below.path);
			after_copy = false;
		}
	}
	return any;
}

static bool has_range(const struct moved_code *moved, struct moved_range sought)
{
	ARRAY_FOR_EACH (range, moved->ranges)
		if (range->start == sought.start && range->offset == sought.offset && range->binary == sought.binary)
			return true;
	return false;
}

static void add_range(struct search *search, const struct mapped_file *file, struct moved_range range)
{
	if (search->found.ranges.count == RANGE_LIMIT)
		return;
	range.binary = binary_acquire(search->owner.binaries, file, search->owner.viewpoint);
	if (has_range(&search->found, range))
		binary_release(search->owner.binaries, range.binary);
	else
		*ARRAY_PUSH(search->found.ranges) = range;
}

/* `bias` is what would have been added to the file's own addresses. */
static void add_ranges(struct search *search, const struct mapped_file *file, const struct elf_layout *layout,
		       uint64_t bias)
{
	ARRAY_FOR_EACH (code, layout->segments)
		ARRAY_FOR_EACH (copy, search->copies) {
			uint64_t first = bias + code->p_vaddr, start = MAX(first, copy->start);
			uint64_t end = MIN(first + code->p_filesz, copy->end);

			if (code->p_flags & PF_X && start < end && copy->inode != file->inode)
				add_range(search, file,
					  (struct moved_range){start, end, code->p_offset + start - first});
		}
}

static void read_layout(struct elf_layout *layout, const struct search *search, const struct mapped_file *file)
{
	AUTO_CLOSE int descriptor = mapped_file_open(file, search->owner.viewpoint);

	elf_layout_init(layout, descriptor);
}

/* Several segments can share a page of the file, so each is tried. */
static void try_neighbour(struct search *search, const struct mapped_file *file)
{
	struct elf_layout layout;

	read_layout(&layout, search, file);
	ARRAY_FOR_EACH (segment, layout.segments)
		if (file->offset + getpagesize() > segment->p_offset &&
		    file->offset < segment->p_offset + segment->p_filesz)
			add_ranges(search, file, &layout,
				   file->start - file->offset - (segment->p_vaddr - segment->p_offset));
	elf_layout_deinit(&layout);
}

/* It may have moved its data too, and so have no mapping left. */
static void try_program(struct search *search)
{
	pid_t pid = search->owner.pid;
	AUTO_FREE char *link = string_format("/proc/%d/exe", pid);
	char path[PATH_MAX] = "";
	struct elf_layout layout;
	struct stat status;

	if (readlink(link, path, sizeof(path) - 1) < 0 || stat(link, &status))
		return;
	const struct mapped_file file = {.tid = pid, .device = status.st_dev, .inode = status.st_ino, .path = path};
	read_layout(&layout, search, &file);
	add_ranges(search, &file, &layout, process_entry_address(pid) - layout.entry);
	elf_layout_deinit(&layout);
}

/* No perf record tells of mremap(), so looks go on, ever more rarely, after a copy has been seen. */
static void look(struct moved_code *moved, struct code_owner owner)
{
	struct search search = {.owner = owner};
	bool alive = read_maps(&search);

	ARRAY_FOR_EACH (file, search.neighbours) {
		try_neighbour(&search, file);
		free((char *)file->path);
	}
	if (search.copies.count)
		try_program(&search);
	if (alive) {
		drop_ranges(moved, owner.binaries, 0, UINT64_MAX);
		ARRAY_FOR_EACH (range, search.found.ranges)
			*ARRAY_PUSH(moved->ranges) = *range;
	}
	free(search.found.ranges.items);
	free(search.copies.items);
	free(search.neighbours.items);
	double now = clock_now();
	moved->next_look = now + fmax(SHORTEST_WAIT_SECONDS, fmin(now - moved->suspected_at, LONGEST_WAIT_SECONDS));
}

/* The part of the range that the function at an address has; with no function, the page. */
static struct moved_range part_around(struct binaries *binaries, struct moved_range range, uint64_t address)
{
	struct location location = binary_locate(binaries, range.binary, range.offset + address - range.start);
	bool in_function = location.function_size && location.function_size <= COMPARED_BYTES_LIMIT;
	uint64_t start = address - (in_function ? location.into_function : address % getpagesize());
	uint64_t end = start + (in_function ? location.function_size : (uint64_t)getpagesize());

	start = MAX(start, range.start);
	return (struct moved_range){start, MIN(end, range.end), range.offset + start - range.start, range.binary};
}

static void compare(struct moved_code *moved, pid_t pid, struct moved_range part, struct verdict *verdict)
{
	ssize_t size = (ssize_t)(part.end - part.start);
	AUTO_FREE char *theirs = allocate(size), *original = allocate(size);

	verdict->reached_at = clock_now();
	errno = 0;
	if (moved->memory_refused || process_memory_read(pid, part.start, theirs, size) != size) {
		moved->memory_refused |= errno == EPERM; /* Yama logs each refusal */
		return;
	}
	if (binary_read(part.binary, original, size, part.offset) != size)
		return;
	verdict->known = true;
	verdict->same = !memcmp(theirs, original, size);
}

static struct verdict judge(struct moved_code *moved, struct code_owner owner, struct moved_range range,
			    uint64_t address)
{
	struct moved_range part = part_around(owner.binaries, range, address);
	const uint64_t key[] = {part.start, part.offset, binary_held_code(owner.binaries, part.binary).serial};

	if (map_count(&moved->verdicts) >= VERDICT_LIMIT)
		map_clear(&moved->verdicts);
	struct verdict *verdict = map_obtain(&moved->verdicts, key, sizeof(key), sizeof(*verdict));
	if (clock_now() - verdict->reached_at > (verdict->same ? VERDICT_SECONDS : SHORTEST_WAIT_SECONDS))
		compare(moved, owner.pid, part, verdict);
	return *verdict;
}

struct file_place moved_code_find(struct moved_code *moved, struct code_owner owner, uint64_t address,
				  struct file_place mapped)
{
	bool differs = false;

	if (moved->suspected_at && clock_now() >= moved->next_look)
		look(moved, owner);
	ARRAY_FOR_EACH (range, moved->ranges) {
		if (address < range->start || address >= range->end)
			continue;
		struct verdict verdict = judge(moved, owner, *range, address);
		uint64_t offset = range->offset + address - range->start;

		if (verdict.same)
			return (struct file_place){range->binary, offset, range->start, range->end};
		differs |= verdict.known && range->binary == mapped.binary && offset == mapped.offset;
	}
	return differs ? (struct file_place){NULL, 0, mapped.start, mapped.end} : mapped;
}
