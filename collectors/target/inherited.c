#include "collectors/target/inherited.h"

#include "base/debug.h"
#include "base/memory.h"
#include "procfs/record_locks.h"

#include <dirent.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <termios.h>
#include <unistd.h>

#define FIRST_INPUT_MILLISECONDS 500

/* Whatever pftop opens is closed on exec, and nothing that came through an exec is. */
static void visit_inherited(void (*visit)(int descriptor, const void *context), const void *context)
{
	DIR *directory = opendir("/proc/self/fd");

	if (!directory)
		return;
	for (const struct dirent *entry; (entry = readdir(directory));) {
		int descriptor = (int)strtol(entry->d_name, NULL, 10);

		if (*entry->d_name != '.' && fcntl(descriptor, F_GETFD) == 0)
			visit(descriptor, context);
	}
	closedir(directory);
}

void inherited_fill_gaps(void)
{
	int nothing;

	do
		nothing = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (nothing >= 0 && nothing <= STDERR_FILENO);
	cleanup_close(&nothing);
}

static bool is_piped(int descriptor)
{
	struct stat file;

	return !fstat(descriptor, &file) && (S_ISFIFO(file.st_mode) || S_ISSOCK(file.st_mode));
}

bool inherited_output_is_piped(void)
{
	return is_piped(STDOUT_FILENO) || is_piped(STDERR_FILENO);
}

bool inherited_input_is_silent_pipe(void)
{
	return is_piped(STDIN_FILENO) && !poll(&(struct pollfd){STDIN_FILENO, POLLIN, 0}, 1, FIRST_INPUT_MILLISECONDS);
}

int inherited_count_free(int most)
{
	struct rlimit limit = {0};
	int count = 0;

	getrlimit(RLIMIT_NOFILE, &limit);
	for (int descriptor = 0; count < most && (rlim_t)descriptor < limit.rlim_max; descriptor++)
		count += fcntl(descriptor, F_GETFD) < 0;
	return count;
}

static void release(int descriptor)
{
	close(descriptor);
	if (descriptor <= STDERR_FILENO)
		inherited_fill_gaps();
}

static void release_unless_spared(int descriptor, const void *context)
{
	const struct spared_descriptors *spared = context;

	if (descriptor != STDERR_FILENO && descriptor != spared->output && descriptor != spared->stream)
		release(descriptor);
}

void inherited_release(struct spared_descriptors spared)
{
	if (!record_locks_are_held())
		visit_inherited(release_unless_spared, &spared);
}

void inherited_release_all(void)
{
	inherited_release(SPARE_NONE);
	release(STDERR_FILENO);
	debug_close(); /* which may be a copy of one of them */
}

static void replace_if_terminal(int descriptor, const void *replacement)
{
	if (tcgetsid(descriptor) == getsid(0))
		dup2(*(const int *)replacement, descriptor);
}

void inherited_replace_terminal(int replacement)
{
	visit_inherited(replace_if_terminal, &replacement);
}
