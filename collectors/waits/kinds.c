#include "collectors/waits/kinds.h"

#include "collectors/waits/call_names.h"
#include "model/python.h"
#include "procfs/process_memory.h"
#include "procfs/thread_stat.h"

#include <ctype.h>
#include <fcntl.h>
#include <linux/futex.h>
#include <pthread.h>
#include <string.h>

#define FRAMES_SEARCHED 8
/* What the mutexes of glibc and Rust hold while a thread waits for them. */
#define CONTENDED 2

/* Where the kind or the object is to be found. */
enum clue { NO_CLUE, IN_FILE, IN_DESCRIPTOR, IN_OUTPUT, IN_PATH, IN_PATH_AT, IN_POLL, IN_SELECT, IN_EPOLL, IN_FUTEX };

/* By name, since each CPU lacks some of them. */
static const struct call_family {
	enum time_kind kind;
	enum clue clue;
	bool for_work;
	const char *names;
} families[] = {
	{WAIT_CONDITION, IN_FUTEX, true, " futex "},
	{WAIT_CONDITION, NO_CLUE, true, " futex_wait futex_waitv pause rt_sigsuspend rt_sigtimedwait "},
	{WAIT_OTHER, IN_DESCRIPTOR, false,
	 " read pread64 readv preadv preadv2 splice tee vmsplice ioctl copy_file_range recvfrom recvmsg recvmmsg "},
	{WAIT_OTHER, IN_OUTPUT, false,
	 " write pwrite64 writev pwritev pwritev2 sendfile sendto sendmsg sendmmsg connect shutdown "},
	{WAIT_NETWORK, IN_FILE, true, " accept accept4 "},
	{WAIT_DISK, IN_FILE, false,
	 " fsync fdatasync sync_file_range syncfs ftruncate fallocate fstat getdents64 readahead fadvise64 lseek "},
	{WAIT_DISK, IN_PATH, false,
	 " open creat stat lstat access unlink rename mkdir rmdir truncate readlink execve "},
	{WAIT_DISK, IN_PATH_AT, false,
	 " openat openat2 newfstatat statx faccessat faccessat2 unlinkat renameat renameat2 mkdirat readlinkat "
	 "linkat "},
	{WAIT_DISK, NO_CLUE, false, " sync msync io_getevents io_pgetevents io_submit "},
	{WAIT_LOCK, IN_FILE, false, " flock fcntl "},
	{WAIT_LOCK, NO_CLUE, false, " semop semtimedop "},
	{WAIT_OTHER, IN_POLL, true, " poll ppoll "},
	{WAIT_OTHER, IN_SELECT, true, " select pselect6 "},
	{WAIT_OTHER, IN_EPOLL, true, " epoll_wait epoll_pwait epoll_pwait2 "},
	{WAIT_OTHER, NO_CLUE, true, " io_uring_enter restart_syscall "},
	{WAIT_PIPE, NO_CLUE, false, " msgrcv msgsnd mq_timedreceive mq_timedsend "},
	{WAIT_SLEEP, NO_CLUE, false, " nanosleep clock_nanosleep "},
	{WAIT_CHILD, NO_CLUE, false, " wait4 waitid vfork clone clone3 "},
	{WAIT_MEMORY, NO_CLUE, false, " mmap munmap mremap mprotect madvise brk mlock mlockall "},
};

/* The innermost frame that has one of these in its name decides. */
static const struct {
	const char *part;
	enum time_kind kind;
} frame_kinds[] = {
	{"pthread_cond_", WAIT_CONDITION}, {"condition_variable", WAIT_CONDITION},
	{"Condvar", WAIT_CONDITION},	   {"pthread_barrier_", WAIT_CONDITION},
	{"pthread_join", WAIT_CHILD},	   {"pthread_clockjoin", WAIT_CHILD},
	{"pthread_timedjoin", WAIT_CHILD}, {"thread::join", WAIT_CHILD},
	{"pthread_mutex_", WAIT_LOCK},	   {"pthread_rwlock_", WAIT_LOCK},
	{"lll_lock_wait", WAIT_LOCK},	   {"Condition.wait", WAIT_CONDITION},
	{"Thread.join", WAIT_CHILD},	   {"_wait_for_tstate_lock", WAIT_CHILD},
};

static const struct call_family *family_of(const char *name)
{
	static const struct call_family unknown = {WAIT_OTHER};
	char word[32];

	snprintf(word, sizeof(word), " %s ", name);
	for (size_t i = 0; i < COUNT_OF(families); i++)
		if (strstr(families[i].names, word))
			return &families[i];
	return &unknown;
}

static struct wait_target path_target(pid_t pid, pid_t tid, uint64_t address)
{
	struct wait_target target = {WAIT_DISK};

	process_memory_read(tid, address, target.object, sizeof(target.object) - 1);
	if (thread_sleeps_in(pid, tid, "wait_for_partner") || thread_sleeps_in(pid, tid, "fifo_open"))
		target.kind = WAIT_PIPE;
	return target;
}

static enum time_kind futex_kind(const struct system_call *call)
{
	unsigned operation = (unsigned)call->second & FUTEX_CMD_MASK;

	return operation == FUTEX_LOCK_PI || (unsigned)call->third == CONTENDED ? WAIT_LOCK : WAIT_CONDITION;
}

static struct wait_target target_outside_calls(pid_t pid, pid_t tid)
{
	struct thread_stat stat;

	if (!thread_read_stat(pid, tid, &stat))
		return (struct wait_target){WAIT_OTHER};
	if (stat.state == 't')
		return (struct wait_target){WAIT_STOPPED, "by pftop or a debugger"};
	if (stat.state == 'T')
		return (struct wait_target){WAIT_STOPPED, "by a signal"};
	bool for_page = thread_sleeps_in(pid, tid, "folio_") || thread_sleeps_in(pid, tid, "page_");
	return (struct wait_target){for_page ? WAIT_DISK : WAIT_MEMORY, "page fault"};
}

static struct wait_target target_of_call(struct descriptors *descriptors, pid_t pid, pid_t tid,
					 const struct system_call *call, const struct call_family *family)
{
	struct wait_target target = {family->kind};

	switch (family->clue) {
	case NO_CLUE:
		break;
	case IN_FILE:
		target = descriptor_target(tid, (int)call->first);
		target.kind = family->kind;
		break;
	case IN_DESCRIPTOR:
		return descriptor_target(tid, (int)call->first);
	case IN_OUTPUT:
		return output_target(tid, (int)call->first);
	case IN_PATH:
	case IN_PATH_AT:
		return path_target(pid, tid, family->clue == IN_PATH ? call->first : call->second);
	case IN_POLL:
		return poll_target(tid, call->first, (unsigned)call->second);
	case IN_SELECT:
		return select_target(tid, (unsigned)call->first, call->second, call->third);
	case IN_EPOLL:
		return epoll_target(descriptors, pid, tid, (unsigned)call->first);
	case IN_FUTEX:
		target.kind = futex_kind(call);
		break;
	}
	return target;
}

struct wait wait_of_call(struct descriptors *descriptors, pid_t pid, pid_t tid, const struct system_call *call)
{
	/* A 32-bit program numbers its calls differently. */
	const char *name = (call->stack_pointer | call->address) > UINT32_MAX ? call_name(call->number) : "";
	const struct call_family *family = family_of(name);

	if (call->number < 0)
		return (struct wait){target_outside_calls(pid, tid), ""};
	struct wait wait = {target_of_call(descriptors, pid, tid, call, family), name,
			    family->clue == IN_FUTEX ? call->first : 0};

	wait.for_work = family->for_work && !wait.target.has_output;
	return wait;
}

static pid_t owner_of_mutex(pid_t tid, uint64_t address)
{
	pthread_mutex_t mutex;

	return process_memory_read(tid, address, &mutex, sizeof(mutex)) == sizeof(mutex) ? mutex.__data.__owner : 0;
}

enum holder wait_holder(struct descriptors *descriptors, pid_t pid, pid_t tid, const struct wait *wait)
{
	pid_t owner = wait->word && wait->target.kind == WAIT_LOCK ? owner_of_mutex(tid, wait->word) : 0;
	struct system_call call;

	if (owner <= 0 || !thread_read_system_call(pid, owner, &call))
		return HOLDER_UNKNOWN;
	if (call.runnable)
		return HOLDER_WORKS;
	struct wait own = wait_of_call(descriptors, pid, owner, &call);
	enum time_kind kind = own.target.kind;
	if (time_kind_info(kind)->never_idle || kind == WAIT_SLEEP || kind == WAIT_CHILD)
		return HOLDER_WORKS;
	/* It may have let go before it began to wait. */
	if (owner_of_mutex(tid, wait->word) != owner)
		return HOLDER_UNKNOWN;
	return own.for_work ? HOLDER_WAITS_FOR_WORK : HOLDER_WAITS_FOR_PEER;
}

/* As in LWLockAcquire or take_mutex, but not in clock, block or a C++ function's parameters. */
static bool is_named_for_locking(const char *name)
{
	static const char *const words[] = {"lock", "mutex"};
	size_t length = strcspn(name, "(<");

	for (size_t at = 0; at < length; at++)
		for (size_t i = 0; i < COUNT_OF(words); i++) {
			bool begins_word =
				!at || isupper((unsigned char)name[at]) || !isalpha((unsigned char)name[at - 1]);

			if (begins_word && !strncasecmp(name + at, words[i], strlen(words[i])) &&
			    !islower((unsigned char)name[at + strlen(words[i])]))
				return true;
		}
	return false;
}

static bool is_under(const struct unwound *stack, const char *prefix)
{
	for (size_t frame = 0; frame < stack->depth && frame < FRAMES_SEARCHED; frame++)
		if (!strncasecmp(stack->symbols[frame]->name, prefix, strlen(prefix)))
			return true;
	return false;
}

static enum time_kind kind_by_frames(const struct unwound *stack, enum time_kind by_call)
{
	size_t depth = stack->depth < FRAMES_SEARCHED ? stack->depth : FRAMES_SEARCHED;

	/* It is built from a mutex and a condition. */
	for (size_t frame = 0; frame < depth; frame++)
		if (!strcmp(stack->symbols[frame]->name, FUNCTION_GIL))
			return WAIT_GIL;
	for (size_t frame = 0; frame < depth; frame++) {
		const char *name = stack->symbols[frame]->name;

		for (size_t i = 0; i < COUNT_OF(frame_kinds); i++)
			if (memmem(name, strcspn(name, "("), frame_kinds[i].part, strlen(frame_kinds[i].part)))
				return frame_kinds[i].kind;
		if (is_named_for_locking(name))
			return WAIT_LOCK;
	}
	return by_call;
}

void wait_refine(struct wait *wait, const struct unwound *stack)
{
	/* After a stop, a call with a time limit goes on under this name. */
	if (!strcmp(wait->call, "restart_syscall") && stack->depth) {
		const char *call = call_name_of_wrapper(stack->symbols[0]->name);

		wait->call = *call ? call : wait->call;
		wait->target.kind = *call ? family_of(call)->kind : WAIT_CONDITION;
	}
	enum time_kind by_call = wait->target.kind;
	if (wait->word || by_call == WAIT_CONDITION)
		wait->target.kind = kind_by_frames(stack, by_call);
	bool for_team = stack->openmp.wait == OPENMP_BARRIER || stack->openmp.wait == OPENMP_IDLE;
	if (stack->openmp.wait && wait->word)
		wait->target.kind = for_team ? WAIT_CONDITION : WAIT_LOCK;
	/* A Java thread has one condition of its own for both. */
	if (is_under(stack, "JVM_Sleep"))
		wait->target.kind = WAIT_SLEEP;
	bool at_monitor = is_under(stack, "ObjectMonitor::enter");
	if (at_monitor)
		wait->target.kind = WAIT_LOCK;
	/* The descriptor that wakes it is not the lock. */
	if (wait->target.kind == WAIT_LOCK && by_call == WAIT_CONDITION)
		*wait->target.object = '\0';
	if (wait->target.kind == WAIT_CHILD || wait->target.kind == WAIT_GIL || for_team || at_monitor)
		wait->word = 0;
	wait->for_work &= wait->target.kind != WAIT_SLEEP && wait->target.kind != WAIT_CHILD;
}
