#include "tests/fuzz/fuzz.h"

#include "base/file.h"

#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

char *fuzz_file(const uint8_t *data, size_t size)
{
	static char path[32];
	static int file = -1;

	if (file < 0) {
		file = memfd_create("input", MFD_CLOEXEC);
		snprintf(path, sizeof(path), "/proc/self/fd/%d", file);
	}
	bool written = !ftruncate(file, 0) && !lseek(file, 0, SEEK_SET) && write_all(file, data, size);
	assert(written);
	return path;
}

void fuzz_check_error(const struct error *error)
{
	assert(error->status == STATUS_USAGE || error->status == STATUS_FAILURE);
	assert(strstr(error->message, "; "));
}
