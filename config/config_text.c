#include "config/config_text.h"

#include "base/memory.h"

#include <stdlib.h>
#include <string.h>

#define SIZE_LIMIT 65536
#define BYTE_ORDER_MARK "\xEF\xBB\xBF"

char *config_file_path(const char *name)
{
	const char *base = getenv("XDG_CONFIG_HOME"), *home = getenv("HOME");

	/* The XDG specification says to ignore a relative path. */
	if (base && *base == '/')
		return string_format("%s/pftop/%s", base, name);
	return home && *home ? string_format("%s/.config/pftop/%s", home, name) : NULL;
}

char *config_text_read(const char *path, struct error *error)
{
	AUTO_FREE char *text = allocate(SIZE_LIMIT + 1);
	AUTO_FCLOSE FILE *stream = fopen(path, "re");
	size_t size = stream ? fread(text, 1, SIZE_LIMIT + 1, stream) : 0, mark = strlen(BYTE_ORDER_MARK);

	if (!stream || ferror(stream))
		fail(error, STATUS_USAGE, "cannot read %s: %m; check its name and permissions", path);
	else if (memchr(text, '\0', size))
		fail(error, STATUS_USAGE, "%s:1: the file is UTF-16 or binary; save it as UTF-8 text", path);
	else if (size > SIZE_LIMIT)
		fail(error, STATUS_USAGE, "%s is over %d KiB; check that it is meant for pftop", path,
		     SIZE_LIMIT / 1024);
	else
		return string_copy(strncmp(text, BYTE_ORDER_MARK, mark) ? text : text + mark);
	return NULL;
}

const char *config_text_next_line(const char *line_end)
{
	return line_end + (strncmp(line_end, "\r\n", 2) ? *line_end != '\0' : 2);
}
