#include "report/save.h"

#include "base/clock.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define LINK_LIMIT 40
#define READER_PATIENCE 10 /* seconds to wait for a FIFO to be opened */
#define READER_POLL_MICROSECONDS 20000

struct destination {
	char path[PATH_MAX]; /* not a symbolic link */
	int descriptor;	     /* one of pftop's own that the path names, or -1 */
	bool exists;
	struct stat status;
};

static bool refuse(int error_number)
{
	errno = error_number;
	return false;
}

static int directory_length(const char *path)
{
	const char *slash = strrchr(path, '/');

	return slash ? (int)(slash + 1 - path) : 0;
}

static bool stat_directory(const char *path, struct stat *status)
{
	AUTO_FREE char *directory = string_format("%.*s.", directory_length(path), path);

	return !stat(directory, status);
}

/* /dev/stdout leads here. Even when a file is behind it, what others wrote there must stay. */
static int own_descriptor(const char *link)
{
	struct stat directory, own;

	if (!stat_directory(link, &directory) || stat("/proc/self/fd", &own))
		return -1;
	bool same = directory.st_dev == own.st_dev && directory.st_ino == own.st_ino;
	return same ? (int)strtol(link + directory_length(link), NULL, 10) : -1;
}

/* Unlike realpath(), this follows a link to a file that does not exist yet. */
static bool follow_links(struct destination *to)
{
	char target[PATH_MAX];
	ssize_t length;

	for (int links = 0; (length = readlink(to->path, target, sizeof(target))) > 0; links++) {
		int kept = *target == '/' ? 0 : directory_length(to->path);

		to->descriptor = own_descriptor(to->path);
		if (to->descriptor >= 0)
			break;
		if (links == LINK_LIMIT || kept + length >= PATH_MAX)
			return refuse(links == LINK_LIMIT ? ELOOP : ENAMETOOLONG);
		*(char *)mempcpy(to->path + kept, target, length) = '\0';
	}
	return true;
}

/* In a directory like /tmp, a file that anyone may write can still be replaced only by its owner. */
static bool may_replace(const struct destination *to)
{
	struct stat directory;
	uid_t user = geteuid();

	return !stat_directory(to->path, &directory) || !(directory.st_mode & S_ISVTX) || !user ||
	       user == to->status.st_uid || user == directory.st_uid || refuse(EPERM);
}

static bool find_destination(const char *path, struct destination *to)
{
	*to = (struct destination){.descriptor = strcmp(path, "-") ? -1 : STDOUT_FILENO};
	if (to->descriptor < 0) {
		/* The kernel follows the links first, so that its rules on links in shared directories apply. */
		to->exists = !stat(path, &to->status);
		if (!to->exists && errno != ENOENT)
			return false;
		snprintf(to->path, sizeof(to->path), "%s", path);
		if (!follow_links(to))
			return false;
	}
	if (to->descriptor >= 0) {
		int flags = fcntl(to->descriptor, F_GETFL);

		return flags >= 0 && ((flags & O_ACCMODE) != O_RDONLY || refuse(EBADF));
	}
	if (!to->exists)
		return true;
	if (S_ISDIR(to->status.st_mode) || S_ISSOCK(to->status.st_mode))
		return refuse(S_ISDIR(to->status.st_mode) ? EISDIR : EOPNOTSUPP);
	return !eaccess(to->path, W_OK) && (!S_ISREG(to->status.st_mode) || may_replace(to));
}

static bool is_stream(const struct destination *to)
{
	return to->descriptor >= 0 || (to->exists && !S_ISREG(to->status.st_mode));
}

/* Closes the descriptor. A lost reader or a limit on file size must be an error, not the end of pftop. */
static bool write_and_close(int descriptor, struct content content, bool durable)
{
	struct sigaction ignore = {.sa_handler = SIG_IGN}, on_pipe, on_size;
	FILE *stream = descriptor < 0 ? NULL : fdopen(descriptor, "w");

	if (!stream)
		return false;
	sigaction(SIGPIPE, &ignore, &on_pipe);
	sigaction(SIGXFSZ, &ignore, &on_size);
	bool written = content.write(stream, content.subject) && !fflush(stream) &&
		       (!durable || !fsync(descriptor) || errno == EINVAL);
	int first_error = errno;
	bool closed = !fclose(stream);
	sigaction(SIGPIPE, &on_pipe, NULL);
	sigaction(SIGXFSZ, &on_size, NULL);
	return written ? closed : refuse(first_error);
}

static int open_stream(const struct destination *to)
{
	double deadline = clock_now() + READER_PATIENCE;
	int descriptor;

	if (to->descriptor >= 0)
		return fcntl(to->descriptor, F_DUPFD_CLOEXEC, 0);
	while ((descriptor = open(to->path, O_WRONLY | O_NONBLOCK | O_NOCTTY | O_CLOEXEC)) < 0) {
		if (errno != ENXIO || !S_ISFIFO(to->status.st_mode) || clock_now() > deadline)
			return -1;
		usleep(READER_POLL_MICROSECONDS);
	}
	fcntl(descriptor, F_SETFL, 0);
	return descriptor;
}

static bool discard(const char *temporary)
{
	int first_error = errno;

	unlink(temporary);
	return refuse(first_error);
}

/* Writes a hidden file beside the destination, with the mode and owner of what it will replace. Gives its name. */
static char *write_temporary(const struct destination *to, struct content content, bool durable)
{
	for (unsigned attempt = 0;; attempt++) {
		AUTO_FREE char *name =
			string_format("%.*s.pftop-%d-%u.tmp", directory_length(to->path), to->path, getpid(), attempt);
		int descriptor = open(name, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, to->exists ? 0600 : DEFFILEMODE);

		if (descriptor < 0 && errno == EEXIST)
			continue;
		if (descriptor < 0)
			return NULL;
		if (to->exists) {
			/* Only root can give a file away; anyone else ends up owning the new one. */
			(void)!fchown(descriptor, geteuid() ? (uid_t)-1 : to->status.st_uid, to->status.st_gid);
			fchmod(descriptor, to->status.st_mode & ACCESSPERMS);
		}
		return write_and_close(descriptor, content, durable) || discard(name) ? string_copy(name) : NULL;
	}
}

static bool write_one_byte(FILE *stream, const void *unused)
{
	(void)unused;
	return fputc('\n', stream) != EOF;
}

bool save_check(const char *path)
{
	struct destination to;

	if (!find_destination(path, &to))
		return false;
	if (is_stream(&to))
		return true;
	AUTO_FREE char *temporary = write_temporary(&to, (struct content){.write = write_one_byte}, false);
	return temporary && !unlink(temporary);
}

bool save(const char *path, struct content content)
{
	struct destination to;

	if (!find_destination(path, &to))
		return false;
	if (is_stream(&to))
		return write_and_close(open_stream(&to), content, false);
	AUTO_FREE char *temporary = write_temporary(&to, content, true);
	return temporary && (!rename(temporary, to.path) || discard(temporary));
}

bool save_new(const char *path, struct content content)
{
	struct destination to = {0};

	snprintf(to.path, sizeof(to.path), "%s", path);
	AUTO_FREE char *temporary = write_temporary(&to, content, true);
	if (!temporary)
		return false;
	if (!renameat2(AT_FDCWD, temporary, AT_FDCWD, path, RENAME_NOREPLACE))
		return true;
	/* NFS has hard links instead of that flag. */
	bool linked = errno == EINVAL && !link(temporary, path);
	discard(temporary);
	return linked;
}
