#include "symbols/address_spaces.h"

#include "base/clock.h"
#include "procfs/process_memory.h"
#include "symbols/perf_map.h"

#include <errno.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>

#define MODULE_ANONYMOUS "[anonymous]"
#define SECONDS_BETWEEN_LOOKS 0.05

struct mapping {
	uint64_t start, end, offset, inode;
	struct binary *binary; /* NULL for generated code */
};

struct space {
	pid_t pid;
	bool gone;
	struct viewpoint viewpoint;
	double next_viewpoint, next_perf_map; /* when to look again */
	ARRAY(struct mapping) mappings;	      /* oldest first; a later one hides what it overlaps */
	struct perf_map perf_map;
};

struct address_spaces {
	struct map by_pid;
	struct names names;
	struct binaries binaries;
};

struct address_spaces *address_spaces_create(void)
{
	struct address_spaces *spaces = allocate(sizeof(*spaces));

	spaces->binaries.names = &spaces->names;
	return spaces;
}

static void forget(struct address_spaces *spaces, struct space *space)
{
	ARRAY_FOR_EACH (mapping, space->mappings)
		if (mapping->binary)
			binary_release(&spaces->binaries, mapping->binary);
	free(space->mappings.items);
	perf_map_deinit(&space->perf_map);
	map_remove(&spaces->by_pid, space);
}

void address_spaces_destroy(struct address_spaces *spaces)
{
	MAP_FOR_EACH (struct space, space, &spaces->by_pid)
		forget(spaces, space);
	binaries_deinit(&spaces->binaries);
	names_deinit(&spaces->names);
	free(spaces);
}

static struct space *find_space(const struct address_spaces *spaces, pid_t pid)
{
	return map_find(&spaces->by_pid, &pid, sizeof(pid));
}

static struct space *obtain_space(struct address_spaces *spaces, pid_t pid)
{
	struct space *space = map_obtain(&spaces->by_pid, &pid, sizeof(pid), sizeof(*space));

	space->pid = pid;
	return space;
}

static bool is_due(double *next)
{
	if (clock_now() < *next)
		return false;
	*next = clock_now() + SECONDS_BETWEEN_LOOKS;
	return true;
}

/* A process that has gone keeps its last viewpoint, or its parent's. One that was a user's never gains root's. */
static void update_viewpoint(struct space *space, pid_t tid)
{
	struct viewpoint now;

	if ((viewpoint_of_thread(&now, space->pid) || viewpoint_of_thread(&now, tid)) &&
	    (now.user || !space->viewpoint.user))
		space->viewpoint = now;
}

static void add_mapping(struct address_spaces *spaces, struct space *space, const struct mapped_file *mapped)
{
	struct mapping added = {mapped->start, mapped->end, mapped->offset, mapped->inode,
				binary_acquire(&spaces->binaries, mapped, &space->viewpoint)};
	size_t kept = 0;

	ARRAY_FOR_EACH (old, space->mappings) {
		if (old->start < added.start || old->end > added.end)
			space->mappings.items[kept++] = *old;
		else if (old->binary)
			binary_release(&spaces->binaries, old->binary);
	}
	space->mappings.count = kept;
	*ARRAY_PUSH(space->mappings) = added;
}

void address_spaces_map(struct address_spaces *spaces, pid_t pid, const struct mapped_file *mapped)
{
	struct space *space = obtain_space(spaces, pid);

	if (is_due(&space->next_viewpoint))
		update_viewpoint(space, mapped->tid);
	add_mapping(spaces, space, mapped);
}

void address_spaces_read(struct address_spaces *spaces, pid_t pid, pid_t tid)
{
	struct space *space = obtain_space(spaces, pid);
	AUTO_MAPS_READER struct maps_reader maps;

	update_viewpoint(space, tid);
	for (maps_reader_init(&maps, pid, tid); maps_reader_next(&maps);)
		if (maps.executable)
			add_mapping(spaces, space, &maps.mapped);
}

static const struct mapping *find_mapping(const struct space *space, uint64_t address)
{
	for (size_t i = space ? space->mappings.count : 0; i--;)
		if (address >= space->mappings.items[i].start && address < space->mappings.items[i].end)
			return &space->mappings.items[i];
	return NULL;
}

static bool is_known(const struct space *space, const struct mapped_file *mapped)
{
	const struct mapping *known = find_mapping(space, mapped->start);

	return known && known->start == mapped->start && known->end == mapped->end && known->offset == mapped->offset &&
	       known->inode == mapped->inode;
}

bool address_spaces_take_changes(struct address_spaces *spaces, pid_t pid, struct maps_reader *maps)
{
	struct space *space = obtain_space(spaces, pid);
	bool changed = false;

	while (maps_reader_next(maps)) {
		if (!maps->executable || is_known(space, &maps->mapped))
			continue;
		address_spaces_map(spaces, pid, &maps->mapped);
		changed = true;
	}
	return changed;
}

/* With nothing mapped. */
static struct space *renew_space(struct address_spaces *spaces, pid_t pid, struct viewpoint viewpoint)
{
	forget(spaces, obtain_space(spaces, pid));
	struct space *space = obtain_space(spaces, pid);
	space->viewpoint = viewpoint;
	return space;
}

void address_spaces_exec(struct address_spaces *spaces, pid_t pid)
{
	renew_space(spaces, pid, obtain_space(spaces, pid)->viewpoint);
}

void address_spaces_fork(struct address_spaces *spaces, pid_t parent, pid_t child)
{
	const struct space *original = obtain_space(spaces, parent);
	struct space *copy = renew_space(spaces, child, original->viewpoint); /* the pid may have been another's */

	ARRAY_FOR_EACH (mapping, original->mappings) {
		*ARRAY_PUSH(copy->mappings) = *mapping;
		if (mapping->binary)
			binary_share(mapping->binary);
	}
}

void address_spaces_sweep(struct address_spaces *spaces)
{
	MAP_FOR_EACH (struct space, space, &spaces->by_pid) {
		if (space->gone)
			forget(spaces, space);
		else
			space->gone = kill(space->pid, 0) && errno == ESRCH;
	}
}

bool address_spaces_has(const struct address_spaces *spaces, pid_t pid)
{
	return find_space(spaces, pid);
}

bool address_spaces_has_module(const struct address_spaces *spaces, pid_t pid, bool (*test)(const char *module))
{
	const struct space *space = find_space(spaces, pid);

	for (size_t i = 0; space && i < space->mappings.count; i++)
		if (space->mappings.items[i].binary && test(binary_name(space->mappings.items[i].binary)))
			return true;
	return false;
}

struct location address_spaces_locate(struct address_spaces *spaces, pid_t pid, uint64_t address)
{
	struct space *space = find_space(spaces, pid);
	const struct mapping *mapping = find_mapping(space, address);
	struct location location = {.build_id = "", .offset = address, .into_function = UINT64_MAX};

	if (mapping && mapping->binary)
		return binary_locate(&spaces->binaries, mapping->binary, address - mapping->start + mapping->offset);

	if (mapping && is_due(&space->next_perf_map)) {
		update_viewpoint(space, pid);
		perf_map_follow(&space->perf_map, pid, &space->viewpoint);
	}
	const struct jit_function *generated = mapping ? perf_map_find(&space->perf_map, address) : NULL;
	location.path = mapping ? MODULE_ANONYMOUS : SYMBOL_UNKNOWN;
	location.symbol = names_symbol(&spaces->names, generated ? generated->name : SYMBOL_UNKNOWN, location.path);
	if (generated) {
		location.into_function = address - generated->start;
		location.function_size = generated->size;
	}
	return location;
}

/* Only code is on record, and a file's data follows its code. */
const char *address_spaces_variable(struct address_spaces *spaces, pid_t pid, uint64_t address, uint64_t *into)
{
	const struct space *space = find_space(spaces, pid);
	const struct mapping *below = NULL;

	for (size_t i = 0; space && i < space->mappings.count; i++) {
		const struct mapping *mapping = &space->mappings.items[i];

		if (mapping->binary && mapping->start <= address && (!below || mapping->start >= below->start))
			below = mapping;
	}
	return below ? binary_variable(&spaces->binaries, below->binary, below->offset, address - below->start, into)
		     : NULL;
}

bool address_spaces_is_code(const struct address_spaces *spaces, pid_t pid, uint64_t address)
{
	return find_mapping(find_space(spaces, pid), address);
}

struct held_code address_spaces_held_code(struct address_spaces *spaces, pid_t pid, uint64_t address)
{
	const struct mapping *mapping = find_mapping(find_space(spaces, pid), address);

	return mapping && mapping->binary ? binary_held_code(&spaces->binaries, mapping->binary)
					  : (struct held_code){-1};
}

struct frame_table *address_spaces_frame_table(struct address_spaces *spaces, pid_t pid, uint64_t address,
					       uint64_t *file_address)
{
	const struct mapping *mapping = find_mapping(find_space(spaces, pid), address);

	if (!mapping || !mapping->binary)
		return NULL;
	return binary_frame_table(mapping->binary, address - mapping->start + mapping->offset, file_address);
}

size_t address_spaces_read_code(struct address_spaces *spaces, pid_t pid, uint64_t address, size_t before, size_t after,
				unsigned char *code, size_t *at)
{
	const struct mapping *mapping = find_mapping(find_space(spaces, pid), address);

	*at = 0;
	if (!mapping)
		return 0;
	*at = MIN(before, address - mapping->start);
	uint64_t first = address - *at;
	size_t wanted = *at + MIN(after, mapping->end - address);
	ssize_t size = mapping->binary
			       ? binary_read(mapping->binary, code, wanted, first - mapping->start + mapping->offset)
			       : -1;
	if (size < 0)
		size = process_memory_read(pid, first, code, wanted);
	return size > (ssize_t)*at ? (size_t)size : 0;
}
