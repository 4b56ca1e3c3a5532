#include "base/file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <unistd.h>

/* Without these, pftop could no longer read /proc, and would take its targets for gone. */
#define SPARE_DESCRIPTORS 32

__attribute__((format(printf, 3, 0))) static bool read_formatted(char *text, size_t size, const char *path_format,
								 va_list arguments)
{
	char path[PATH_MAX];

	vsnprintf(path, sizeof(path), path_format, arguments);
	AUTO_CLOSE int file = open(path, O_RDONLY | O_CLOEXEC);
	ssize_t length = file < 0 ? -1 : read(file, text, size - 1);
	text[length < 0 ? 0 : length] = '\0';
	return length >= 0;
}

bool file_read(char *text, size_t size, const char *path_format, ...)
{
	va_list arguments;

	va_start(arguments, path_format);
	bool found = read_formatted(text, size, path_format, arguments);
	va_end(arguments);
	return found;
}

char *file_read_whole(const char *path_format, ...)
{
	va_list arguments;
	char path[PATH_MAX], *text = NULL;
	size_t capacity = 0;

	va_start(arguments, path_format);
	vsnprintf(path, sizeof(path), path_format, arguments);
	va_end(arguments);
	AUTO_FCLOSE FILE *file = fopen(path, "re");
	if (file && getdelim(&text, &capacity, '\0', file) > 0)
		return text;
	free(text);
	return string_copy("");
}

static double leading_number(const char *text)
{
	char *end;
	double number = strtod(text, &end);

	return end == text ? NAN : number;
}

double file_number(const char *path_format, ...)
{
	va_list arguments;
	char text[64];

	va_start(arguments, path_format);
	read_formatted(text, sizeof(text), path_format, arguments);
	va_end(arguments);
	return leading_number(text);
}

double field_number(const char *text, const char *name)
{
	size_t length = strlen(name);

	for (const char *at = strstr(text, name); at; at = strstr(at + 1, name))
		if ((at == text || at[-1] == '\n') && (at[length] == ':' || at[length] == ' '))
			return leading_number(at + length + 1);
	return NAN;
}

bool write_all(int descriptor, const void *bytes, size_t size)
{
	for (size_t done = 0; done < size;) {
		ssize_t written = write(descriptor, (const char *)bytes + done, size - done);

		if (written < 0 && errno != EINTR)
			return false;
		done += written < 0 ? 0 : written;
	}
	return true;
}

/* The kernel gives the lowest free descriptor, so a high one means that few are left. */
bool descriptor_can_be_spared(int descriptor)
{
	struct rlimit limit;

	return !getrlimit(RLIMIT_NOFILE, &limit) &&
	       (rlim_t)descriptor + MIN(SPARE_DESCRIPTORS, limit.rlim_cur / 4) < limit.rlim_cur;
}
