#include "collectors/target/input_waits.h"

#include "base/memory.h"
#include "procfs/process_files.h"
#include "procfs/process_memory.h"
#include "procfs/thread_stat.h"

#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

#define DEV_TTY makedev(5, 0)
/* A terminal is among a program's first descriptors. */
#define DESCRIPTORS_TRIED 64

struct search {
	dev_t terminal;
	bool only_if_idle;
	ARRAY(pid_t) processes;
	pid_t pid; /* the one whose threads are being visited */
	struct input_waits found;
};

static bool is_terminal(const struct search *search, pid_t tid, long descriptor)
{
	AUTO_FREE char *path = string_format("/proc/%d/fd/%ld", tid, descriptor);
	struct statx status;

	/* The descriptor may be of a file on a server that does not answer. */
	if (statx(AT_FDCWD, path, AT_STATX_DONT_SYNC, STATX_TYPE, &status) || !S_ISCHR(status.stx_mode))
		return false;
	dev_t device = makedev(status.stx_rdev_major, status.stx_rdev_minor);
	return device == search->terminal || device == DEV_TTY;
}

static bool read_memory(pid_t tid, unsigned long address, void *bytes, size_t size)
{
	return process_memory_read(tid, address, bytes, size) == (ssize_t)size;
}

static bool polls_terminal(const struct search *search, pid_t tid, unsigned long address, size_t count)
{
	struct pollfd waits[DESCRIPTORS_TRIED];

	count = MIN(count, DESCRIPTORS_TRIED);
	if (!read_memory(tid, address, waits, count * sizeof(*waits)))
		return false;
	for (size_t i = 0; i < count; i++)
		if ((waits[i].events & POLLIN) && is_terminal(search, tid, waits[i].fd))
			return true;
	return false;
}

static bool selects_terminal(const struct search *search, pid_t tid, unsigned long address, size_t count)
{
	fd_set readable;

	if (!address || !read_memory(tid, address, &readable, DESCRIPTORS_TRIED / CHAR_BIT))
		return false;
	for (size_t descriptor = 0; descriptor < MIN(count, DESCRIPTORS_TRIED); descriptor++)
		if (FD_ISSET(descriptor, &readable) && is_terminal(search, tid, (long)descriptor))
			return true;
	return false;
}

static bool is_early_terminal(const void *search, pid_t tid, long descriptor)
{
	return descriptor < DESCRIPTORS_TRIED && is_terminal(search, tid, descriptor);
}

static bool waits_for_terminal(struct search *search, pid_t tid, struct system_call call)
{
	unsigned long first = call.first, second = call.second;

	switch (call.number) {
	case SYS_read:
	case SYS_readv:
	case SYS_splice:
		search->found.reading = is_terminal(search, tid, (int)first);
		return search->found.reading;
#ifdef SYS_poll
	case SYS_poll:
#endif
	case SYS_ppoll:
		return polls_terminal(search, tid, first, second);
#ifdef SYS_select
	case SYS_select:
#endif
	case SYS_pselect6:
		return selects_terminal(search, tid, second, first);
#ifdef SYS_epoll_wait
	case SYS_epoll_wait:
#endif
	case SYS_epoll_pwait:
	case SYS_epoll_pwait2:
		return epoll_waits_for(tid, first, POLLIN, is_early_terminal, search);
	default:
		return false;
	}
}

static void add_child(void *context, pid_t child)
{
	struct search *search = context;

	*ARRAY_PUSH(search->processes) = child;
}

static void look_at_thread(void *context, pid_t tid)
{
	struct search *search = context;
	struct input_waits *found = &search->found;
	struct thread_stat stat;
	struct system_call call;

	if ((found->busy && (search->only_if_idle || found->listening)) || !thread_read_stat(search->pid, tid, &stat))
		return;
	thread_list_children(search->pid, tid, add_child, search);
	found->busy |= stat.state == 'R' || stat.state == 'D';
	if (stat.state != 'S' || found->listening)
		return;
	if (thread_read_system_call(search->pid, tid, &call))
		found->listening = waits_for_terminal(search, tid, call);
	else
		found->hidden |= errno == EPERM || errno == EACCES;
}

struct input_waits input_waits_find(pid_t root, dev_t terminal, bool only_if_idle)
{
	struct search search = {.terminal = terminal, .only_if_idle = only_if_idle};

	*ARRAY_PUSH(search.processes) = root;
	for (size_t i = 0; i < search.processes.count; i++) {
		search.pid = search.processes.items[i];
		threads_list(search.pid, look_at_thread, &search);
	}
	free(search.processes.items);
	return search.found;
}
