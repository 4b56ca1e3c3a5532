#include "symbols/perf_map.h"

#include "procfs/thread_status.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

/* Past this, older lines give way to newer ones. */
#define UNREAD_LIMIT (256 << 20)
#define LINE_LIMIT 4096

void perf_map_deinit(struct perf_map *map)
{
	jit_table_deinit(&map->table);
	*map = (struct perf_map){0};
}

/* In a container the file is named after the pid that the process knows. */
static long pid_in_its_namespace(pid_t pid)
{
	struct thread_status status;

	return thread_status_read(&status, pid, pid) ? status.innermost_id : pid;
}

static void add_line(struct perf_map *map, char *line)
{
	char *rest;
	uint64_t start = strtoull(line, &rest, 16);
	uint64_t size = strtoull(rest, &rest, 16);

	rest += strspn(rest, " \t");
	rest[strcspn(rest, "\r\n")] = '\0';
	jit_table_add(&map->table, (struct jit_function){start, size, rest, .until = INFINITY});
}

void perf_map_read(struct perf_map *map, FILE *stream, off_t size)
{
	char piece[LINE_LIMIT];

	if (size < map->consumed)
		perf_map_deinit(map); /* it has been written anew */
	if (size - map->consumed > UNREAD_LIMIT) {
		map->consumed = size - UNREAD_LIMIT;
		map->within_line = true;
	}
	if (fseeko(stream, map->consumed, SEEK_SET))
		return;
	/* A last line with no newline is still being written. A very long one keeps the start of its name. */
	while (map->consumed < size && fgets(piece, sizeof(piece), stream) && !feof(stream)) {
		bool ends_line = strchr(piece, '\n');

		if (!map->within_line)
			add_line(map, piece);
		map->within_line = !ends_line;
		map->consumed = ftello(stream);
	}
}

void perf_map_follow(struct perf_map *map, pid_t pid, const struct viewpoint *viewpoint)
{
	AUTO_FREE char *path = string_format("/tmp/perf-%ld.map", pid_in_its_namespace(pid));
	int file = target_file_open(viewpoint, path, BINARY_SIZE_LIMIT);
	AUTO_FCLOSE FILE *stream = file < 0 ? NULL : fdopen(file, "r");
	struct stat status;

	/* Anyone may put a file in /tmp. */
	if (stream && !fstat(file, &status) && (status.st_uid == viewpoint->user || !status.st_uid))
		perf_map_read(map, stream, status.st_size);
}

struct jit_function *perf_map_find(const struct perf_map *map, uint64_t address)
{
	return jit_table_find(&map->table, address, 0);
}
