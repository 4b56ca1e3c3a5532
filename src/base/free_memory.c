#include "base/free_memory.h"

#include "base/file.h"
#include "base/memory.h"

#include <math.h>
#include <string.h>

/* The least room under the limits of a cgroup and its ancestors. */
static double room_in_groups(const char *mount, char *path, const char *limit_file, const char *usage_file)
{
	double room = INFINITY;

	for (char *end = path + strlen(path); end; end = strrchr(path, '/')) {
		*end = '\0';
		room = fmin(room, file_number("%s%s/%s", mount, path, limit_file) -
					  file_number("%s%s/%s", mount, path, usage_file));
	}
	return room;
}

double free_memory(const char *root)
{
	char text[8192];
	AUTO_FREE char *unified = string_format("%s/sys/fs/cgroup", root);
	AUTO_FREE char *legacy = string_format("%s/memory", unified);

	file_read(text, sizeof(text), "%s/proc/meminfo", root);
	double room = 1024 * field_number(text, "MemAvailable");
	file_read(text, sizeof(text), "%s/proc/self/cgroup", root);
	for (char *rest = text, *line; (line = strsep(&rest, "\n"));) {
		strsep(&line, ":");
		const char *controllers = strsep(&line, ":");

		if (line && !*controllers)
			room = fmin(room, room_in_groups(unified, line, "memory.max", "memory.current"));
		else if (line && strstr(controllers, "memory"))
			room = fmin(room,
				    room_in_groups(legacy, line, "memory.limit_in_bytes", "memory.usage_in_bytes"));
	}
	return room;
}
