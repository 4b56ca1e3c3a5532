#include "symbols/perf_map.h"

#include "base/clock.h"
#include "base/file.h"
#include "symbols/binary.h"

#include <stdlib.h>
#include <string.h>

#define SECONDS_BETWEEN_LOOKS 0.05
#define FILE_SIZE_LIMIT (256 << 20)
#define LINE_LIMIT 4096

void perf_map_deinit(struct perf_map *map)
{
	ARRAY_FOR_EACH (function, map->functions)
		free(function->name);
	free(map->functions.items);
	*map = (struct perf_map){0};
}

/* In a container the file is named after the pid that the process knows, which is the last on this line. */
static long pid_in_its_namespace(pid_t pid)
{
	char status[4096];

	file_read(status, sizeof(status), "/proc/%d/status", pid);
	char *line = strstr(status, "\nNSpid:\t");
	if (!line)
		return pid;
	*strchrnul(line + 1, '\n') = '\0';
	return strtol(strrchr(line, '\t'), NULL, 10);
}

static void add_line(struct perf_map *map, char *line)
{
	char *rest;
	uint64_t start = strtoull(line, &rest, 16);
	uint64_t size = strtoull(rest, &rest, 16);

	rest += strspn(rest, " \t");
	rest[strcspn(rest, "\r\n")] = '\0';
	if (size && *rest)
		*ARRAY_PUSH(map->functions) = (struct jit_function){start, size, string_copy(rest)};
}

static void read_new_lines(struct perf_map *map, pid_t pid)
{
	AUTO_FREE char *path = string_format("/proc/%d/root/tmp/perf-%ld.map", pid, pid_in_its_namespace(pid));
	int file = open_regular_file(path);
	AUTO_FCLOSE FILE *stream = file < 0 ? NULL : fdopen(file, "r");
	char line[LINE_LIMIT];

	if (!stream || fseeko(stream, map->consumed, SEEK_SET))
		return;
	/* A last line with no newline is still being written. */
	while (map->consumed < FILE_SIZE_LIMIT && fgets(line, sizeof(line), stream) && !feof(stream)) {
		add_line(map, line);
		map->consumed = ftello(stream);
	}
}

const struct jit_function *perf_map_find(struct perf_map *map, pid_t pid, uint64_t address)
{
	if (clock_now() >= map->next_look) {
		read_new_lines(map, pid);
		map->next_look = clock_now() + SECONDS_BETWEEN_LOOKS;
	}
	/* Newest first: code space is reused, and hot code is compiled last. */
	for (size_t i = map->functions.count; i--;)
		if (address - map->functions.items[i].start < map->functions.items[i].size)
			return &map->functions.items[i];
	return NULL;
}
