#include "symbols/mapped_file.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"

#include <elf.h>
#include <inttypes.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <sys/sysmacros.h>
#include <unistd.h>

static double seconds_of(struct timespec time)
{
	return (double)time.tv_sec + (double)time.tv_nsec * 1e-9;
}

/* A program can end, and another be written to its inode, before pftop hears that it was mapped. */
static bool is_newer_than_mapping(const struct stat *status, const struct mapped_file *mapped)
{
	double now = clock_seconds(CLOCK_REALTIME), written = seconds_of(status->st_mtim);

	/* A time in the future is that of a file server's clock. */
	return mapped->time && written > now - (clock_now() - mapped->time) && written <= now;
}

enum route { THROUGH_OWN_ROOT, THROUGH_ITS_ROOT, THROUGH_PROCESS };

/* On overlayfs and btrfs, whose devices are anonymous, stat gives another device than the mapping does. */
static bool is_mapped_file(const struct stat *status, const struct mapped_file *mapped, enum route route)
{
	return status->st_ino == mapped->inode &&
	       (route != THROUGH_OWN_ROOT || status->st_dev == mapped->device || !major(status->st_dev)) &&
	       (route == THROUGH_PROCESS || !is_newer_than_mapping(status, mapped));
}

/* Gives the file back if it is the one that was mapped, and else closes it. */
static int checked(int file, const struct mapped_file *mapped, enum route route)
{
	struct stat status;

	if (file >= 0 && !fstat(file, &status) && is_mapped_file(&status, mapped, route))
		return file;
	cleanup_close(&file);
	return -1;
}

int mapped_file_open(const struct mapped_file *mapped, const struct viewpoint *viewpoint)
{
	AUTO_FREE char *its_program = string_format("/proc/%d/exe", mapped->tid);
	AUTO_FREE char *its_mapping =
		string_format("/proc/%d/map_files/%" PRIx64 "-%" PRIx64, mapped->tid, mapped->start, mapped->end);
	const struct viewpoint outside = viewpoint_outside(viewpoint);
	int file = checked(target_file_open(viewpoint, mapped->path, BINARY_SIZE_LIMIT), mapped,
			   viewpoint->contained ? THROUGH_ITS_ROOT : THROUGH_OWN_ROOT);

	if (file < 0)
		file = checked(held_file_open(its_mapping, BINARY_SIZE_LIMIT), mapped, THROUGH_PROCESS);
	if (file < 0)
		file = checked(held_file_open(its_program, BINARY_SIZE_LIMIT), mapped, THROUGH_PROCESS);
	if (file < 0 && viewpoint->contained)
		file = checked(target_file_open(&outside, mapped->path, BINARY_SIZE_LIMIT), mapped, THROUGH_OWN_ROOT);
	return file;
}

/* Every 64-bit process has the same vDSO as pftop. It ends with its section headers. */
int vdso_open(void)
{
	const Elf64_Ehdr *image = (const Elf64_Ehdr *)getauxval(AT_SYSINFO_EHDR);
	int file = image ? memfd_create("vdso", MFD_CLOEXEC) : -1;

	if (file >= 0 && !write_all(file, image, image->e_shoff + image->e_shnum * image->e_shentsize)) {
		close(file);
		return -1;
	}
	return file;
}
