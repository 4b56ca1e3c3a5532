/* The files that the target's code comes from. Each is held open, so that deleting or replacing it changes nothing. */
#pragma once

#include "symbols/names.h"

#include <sys/types.h>

/* Executable memory, as /proc/PID/maps or a perf record gives it. */
struct mapped_file {
	pid_t tid; /* a thread of the process, through which to find the file */
	uint64_t start, end, offset;
	uint64_t device, inode; /* inode 0: no file */
	const char *path;
};

struct binaries {
	struct map by_identity;
	struct names *names;
	uint64_t releases;
};

struct binary;

void binaries_deinit(struct binaries *binaries);

/* NULL for memory with no file behind it. Each binary_acquire() and binary_share() needs a binary_release(). */
struct binary *binary_acquire(struct binaries *binaries, const struct mapped_file *mapped);
void binary_share(struct binary *binary);
void binary_release(struct binaries *binaries, struct binary *binary);

struct location binary_locate(struct binaries *binaries, struct binary *binary, uint64_t file_offset);
/* As pread. Fails if the file could not be opened. */
ssize_t binary_read(const struct binary *binary, void *bytes, size_t size, uint64_t file_offset);

/* Opens a file that the target named, for reading, unless it is a pipe or a device. Otherwise -1. */
int open_regular_file(const char *path);
