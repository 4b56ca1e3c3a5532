#include "tests/unit/base/scratch.h"

#include "base/memory.h"
#include "tests/unit/unit.h"

#include <ftw.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

int scratch_enter(void **state)
{
	*state = string_copy("/tmp/pftop-unit-XXXXXX");
	return mkdtemp(*state) ? chdir(*state) : -1;
}

static int remove_entry(const char *path, const struct stat *status, int type, struct FTW *position)
{
	(void)status, (void)type, (void)position;
	return remove(path);
}

int scratch_leave(void **state)
{
	AUTO_FREE char *directory = *state;

	return chdir("/") || nftw(directory, remove_entry, 8, FTW_DEPTH | FTW_PHYS);
}

static void make_parents(const char *path)
{
	for (const char *slash = strchr(path, '/'); slash; slash = strchr(slash + 1, '/')) {
		AUTO_FREE char *directory = string_format("%.*s", (int)(slash - path), path);

		mkdir(directory, 0700);
	}
}

void scratch_write(const char *path, const char *text)
{
	make_parents(path);
	AUTO_FCLOSE FILE *stream = fopen(path, "we");

	assert_true(stream && fputs(text, stream) != EOF);
}
