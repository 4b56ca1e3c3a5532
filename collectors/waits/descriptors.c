#include "collectors/waits/descriptors.h"

#include "base/clock.h"
#include "procfs/process_files.h"
#include "procfs/process_memory.h"

#include <fcntl.h>
#include <limits.h>
#include <math.h>
#include <poll.h>
#include <string.h>
#include <sys/param.h>
#include <sys/select.h>
#include <sys/stat.h>
#include <sys/xattr.h>
#include <unistd.h>

#define DESCRIPTORS_TRIED 16
#define POLLER_LIMIT 1024
/* Listing an epoll set locks it, so that takes at most this share of the time. */
#define LISTING_SHARE 0.001

struct known_poller {
	struct wait_target target;
	double valid_until;
};

void descriptors_deinit(struct descriptors *descriptors)
{
	map_clear(&descriptors->pollers);
}

static bool begins_with(const char *text, const char *prefix)
{
	return !strncmp(text, prefix, strlen(prefix));
}

static enum time_kind kind_of_file(const char *link, const char *path)
{
	struct statx status;

	/* The file may be on a server that does not answer. */
	if (statx(AT_FDCWD, link, AT_STATX_DONT_SYNC, STATX_TYPE, &status))
		return WAIT_OTHER;
	if (S_ISFIFO(status.stx_mode))
		return WAIT_PIPE;
	if (!S_ISCHR(status.stx_mode))
		return WAIT_DISK;
	return begins_with(path, "/dev/pt") || begins_with(path, "/dev/tty") ? WAIT_TERMINAL : WAIT_OTHER;
}

/* The numbers of pipes and sockets mean nothing to the reader, and differ from run to run. */
struct wait_target descriptor_target(pid_t tid, long descriptor)
{
	static const struct {
		const char *prefix, *object;
		enum time_kind kind;
	} nameless[] = {{"pipe:", "", WAIT_PIPE},
			{"anon_inode:[eventfd]", "eventfd", WAIT_CONDITION},
			{"anon_inode:[signalfd]", "signalfd", WAIT_CONDITION},
			{"anon_inode:[timerfd]", "timerfd", WAIT_SLEEP},
			{"anon_inode:[pidfd]", "pidfd", WAIT_CHILD},
			{"pidfd:", "pidfd", WAIT_CHILD}};
	AUTO_FREE char *link = string_format("/proc/%d/fd/%ld", tid, descriptor);
	struct wait_target target = {WAIT_OTHER};

	if (readlink(link, target.object, sizeof(target.object) - 1) <= 0)
		return target;
	if (*target.object == '/')
		target.kind = kind_of_file(link, target.object);
	if (begins_with(target.object, "socket:")) {
		target = (struct wait_target){WAIT_NETWORK};
		getxattr(link, "system.sockprotoname", target.object, sizeof(target.object) - 1);
	}
	for (size_t i = 0; i < COUNT_OF(nameless); i++)
		if (begins_with(target.object, nameless[i].prefix)) {
			target.kind = nameless[i].kind;
			snprintf(target.object, sizeof(target.object), "%s", nameless[i].object);
		}
	return target;
}

struct wait_target output_target(pid_t tid, long descriptor)
{
	struct wait_target target = descriptor_target(tid, descriptor);

	target.has_output = true;
	return target;
}

struct choice {
	struct wait_target best;
	unsigned tried;
};

/* Programs wake themselves through pipes and eventfds, which are in nearly every set. */
static int rank_of(enum time_kind kind)
{
	static const int ranks[TIME_KIND_COUNT] = {[WAIT_NETWORK] = 6,	 [WAIT_TERMINAL] = 5, [WAIT_CHILD] = 4,
						   [WAIT_CONDITION] = 3, [WAIT_PIPE] = 2,     [WAIT_OTHER] = 1};

	return ranks[kind];
}

/* Returns whether that was enough. */
static bool consider(const void *context, pid_t tid, long descriptor)
{
	struct choice *choice = (struct choice *)context;
	struct wait_target target = descriptor_target(tid, descriptor);

	if (!choice->tried++ || rank_of(target.kind) > rank_of(choice->best.kind))
		choice->best = target;
	return choice->best.kind == WAIT_NETWORK || choice->tried == DESCRIPTORS_TRIED;
}

struct wait_target poll_target(pid_t tid, uint64_t address, uint64_t count)
{
	struct pollfd waits[DESCRIPTORS_TRIED];
	struct choice choice = {{WAIT_SLEEP}};
	size_t size = MIN(count, DESCRIPTORS_TRIED) * sizeof(*waits);

	if (size && process_memory_read(tid, address, waits, size) != (ssize_t)size)
		return (struct wait_target){WAIT_OTHER};
	for (size_t i = 0; i < size / sizeof(*waits); i++)
		if (waits[i].fd >= 0 && waits[i].events & POLLOUT)
			return output_target(tid, waits[i].fd);
	for (size_t i = 0; i < size / sizeof(*waits); i++)
		if (waits[i].fd >= 0 && consider(&choice, tid, waits[i].fd))
			break;
	return choice.best;
}

struct wait_target select_target(pid_t tid, uint64_t count, uint64_t readable, uint64_t writable)
{
	const uint64_t addresses[] = {writable, readable};
	struct choice choice = {{WAIT_SLEEP}};
	size_t descriptors = MIN(count, FD_SETSIZE), size = howmany(descriptors, CHAR_BIT);

	for (size_t i = 0; i < COUNT_OF(addresses); i++) {
		fd_set set = {0};

		if (addresses[i] && size && process_memory_read(tid, addresses[i], &set, size) != (ssize_t)size)
			return (struct wait_target){WAIT_OTHER};
		for (size_t descriptor = 0; descriptor < descriptors; descriptor++)
			if (FD_ISSET(descriptor, &set) && (!i || consider(&choice, tid, (long)descriptor)))
				return i ? choice.best : output_target(tid, (long)descriptor);
	}
	return choice.best;
}

struct wait_target epoll_target(struct descriptors *descriptors, pid_t pid, pid_t tid, unsigned long poller)
{
	const uint64_t key[] = {pid, poller};
	struct choice choice = {{WAIT_OTHER}};
	double now = clock_now();

	if (map_count(&descriptors->pollers) >= POLLER_LIMIT)
		map_clear(&descriptors->pollers);
	struct known_poller *known = map_obtain(&descriptors->pollers, key, sizeof(key), sizeof(*known));
	if (now >= known->valid_until) {
		epoll_waits_for(tid, poller, POLLIN | POLLOUT, consider, &choice);
		*known = (struct known_poller){choice.best, now + (clock_now() - now) / LISTING_SHARE};
	}
	return known->target;
}
