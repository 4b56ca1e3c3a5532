#include "procfs/record_locks.h"

#include "base/file.h"
#include "base/memory.h"

#include <dirent.h>
#include <sched.h>
#include <semaphore.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <unistd.h>

bool record_locks_are_held(void)
{
	DIR *directory = opendir("/proc/self/fdinfo");
	bool held = false;

	if (!directory)
		return false;
	for (const struct dirent *entry; !held && (entry = readdir(directory));) {
		AUTO_FREE char *text = file_read_whole("/proc/self/fdinfo/%s", entry->d_name);

		held = strstr(text, ": POSIX ");
	}
	closedir(directory);
	return held;
}

/* Containers forbid the first, and kernels before 5.9 lack the second. */
static bool unshare_descriptors(void)
{
	return !unshare(CLONE_FILES) || !close_range(~0U, ~0U, CLOSE_RANGE_UNSHARE);
}

/* The two share one table, until the parent leaves it for a copy. */
pid_t fork_with_record_locks(void)
{
	if (!record_locks_are_held() || !unshare_descriptors())
		return fork();
	sem_t *parted = mmap(NULL, sizeof(*parted), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	if (parted == MAP_FAILED)
		return -1;
	sem_init(parted, true, 0);
	pid_t pid = (pid_t)syscall(SYS_clone, CLONE_FILES | SIGCHLD, 0, 0, 0, 0);
	if (pid) {
		unshare_descriptors();
		sem_post(parted);
	} else {
		while (sem_wait(parted))
			continue;
	}
	munmap(parted, sizeof(*parted));
	return pid;
}
