#include "collectors/replay/capture/interruptions.h"

#include "base/file.h"
#include "base/memory.h"
#include "procfs/maps.h"
#include "procfs/process_memory.h"

#include <fnmatch.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>

/* The C library's frames around a call are smaller. */
#define STACK_WORDS 32

/* A socket may have a timeout, or have been asked to wait for all. */
static bool is_socket(pid_t pid, pid_t tid, int descriptor)
{
	AUTO_FREE char *path = string_format("/proc/%d/task/%d/fd/%d", pid, tid, descriptor);
	struct stat file;

	return !stat(path, &file) && S_ISSOCK(file.st_mode);
}

enum interruption interruption_of(pid_t pid, pid_t tid, struct system_call call)
{
	switch (call.number) {
	case -1:
	case SYS_futex: /* locks and condition variables wait again */
		return INTERRUPTION_UNSEEN;
	case SYS_read:
	case SYS_readv:
		return is_socket(pid, tid, (int)call.first) ? INTERRUPTION_BY_ANY : INTERRUPTION_BY_HANDLER;
#ifdef SYS_poll
	case SYS_pause:
	case SYS_poll:
	case SYS_select:
#endif
	case SYS_clock_nanosleep:
	case SYS_nanosleep:
	case SYS_ppoll:
	case SYS_pselect6:
	case SYS_restart_syscall:
	case SYS_rt_sigsuspend:
	case SYS_wait4:
	case SYS_waitid:
		return INTERRUPTION_BY_HANDLER;
	case SYS_pwritev2:
	case SYS_sendfile:
	case SYS_sendmmsg:
	case SYS_sendmsg:
	case SYS_sendto:
	case SYS_splice:
	case SYS_write:
	case SYS_writev:
		return INTERRUPTION_CUTS_SHORT;
	default:
		return INTERRUPTION_BY_ANY;
	}
}

static bool is_named(const char *path, const char *pattern)
{
	return !fnmatch(pattern, basename(path), 0);
}

static bool module_retries(const char *path)
{
	/* Open MPI's may have a libevent of their own inside, Node.js a libuv, and PyTorch a Gloo. */
	static const char *const patterns[] = {
		"libevent*", "libopen-pal.*", "libpmix.*",     "libucs.*",	  "libuv.*",   "libnode.*",
		"node",	     "libpython3*",   "python3*",      "select.cpython*", "libjulia*", "libruby*",
		"libglib-*", "libgloo*",      "libtorch_cpu*", "libgrpc*",	  "cygrpc*"};

	for (size_t i = 0; i < COUNT_OF(patterns); i++)
		if (is_named(path, patterns[i]))
			return true;
	return false;
}

static bool contains(const struct mapped_file *mapped, uint64_t address)
{
	return address >= mapped->start && address < mapped->end;
}

/* Of the C library's calls for this, only sigwait() retries, and only it has the kernel write to its own frame. */
static bool is_sigwait(struct system_call call, uint64_t end_of_frames)
{
	return call.number == SYS_rt_sigtimedwait && call.second >= call.stack_pointer && call.second < end_of_frames;
}

/* The caller is the first address on the stack that is in code, other than the C library's own. The stack
 * itself may be executable, as under Julia and some Fortran. */
static bool caller_retries(pid_t pid, pid_t tid, struct system_call call)
{
	uint64_t words[STACK_WORDS] = {0};
	size_t nearest = STACK_WORDS;
	bool retries = false, is_zeromq = false, has_pyzmq = false;
	AUTO_MAPS_READER struct maps_reader maps;

	process_memory_read_here(tid, call.stack_pointer, words, sizeof(words));
	for (maps_reader_init(&maps, pid, tid); maps_reader_next(&maps);) {
		if (!maps.executable || contains(&maps.mapped, call.address) ||
		    contains(&maps.mapped, call.stack_pointer))
			continue;
		has_pyzmq |= strstr(maps.mapped.path, "/zmq/backend/") != NULL;
		for (size_t i = 0; i < nearest; i++)
			if (contains(&maps.mapped, words[i])) {
				nearest = i;
				retries = module_retries(maps.mapped.path) ||
					  is_sigwait(call, call.stack_pointer + i * sizeof(*words));
				is_zeromq = is_named(maps.mapped.path, "libzmq*");
			}
	}
	/* ZeroMQ leaves it to its caller. Python's binding retries, as in every Jupyter kernel. */
	return retries || (is_zeromq && has_pyzmq);
}

/* Its runtime signals any of its threads at any time. The note of its build is in the first page. */
static bool is_written_in_go(pid_t pid, pid_t tid)
{
	static const char note[] = "\4\0\0\0Go\0";
	char start[4096] = "";

	return file_read(start, sizeof(start), "/proc/%d/task/%d/exe", pid, tid) &&
	       memmem(start, sizeof(start), note, sizeof(note));
}

bool interruption_is_retried(pid_t pid, pid_t tid, struct system_call call)
{
	return is_written_in_go(pid, tid) || caller_retries(pid, tid, call);
}
