/* The helper is a supervisor and the worker that it restarts, so that a crash on torn data costs one window. */
#include "collectors/replay/helper/helper.h"

#include "base/clock.h"
#include "base/debug.h"
#include "collectors/replay/helper/report.h"
#include "collectors/replay/helper/worker.h"
#include "procfs/process_files.h"
#include "procfs/record_locks.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define HELPER_SOCKET 3
#define RESTART_DELAY_MS 500
/* A process cannot be put above one that runs, so those that are to take a crashed ancestor's place wait there. */
#define ANCESTRAL_WORKERS 3

_Static_assert(HELPER_SOCKET < DEBUG_LOWEST_DESCRIPTOR, "the socket must not take the log's place");

/* In memory that all of the helper's processes share. */
struct commission {
	bool has_options;
	struct replay_options options;
	struct pause_log log;
};

/* No signal meant for pftop or its terminal may end or stop a tracer. It leaves when the socket closes. */
static void leave_pftop_behind(int socket)
{
	static const int faults[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGABRT, SIGTRAP};
	sigset_t blocked;

	sigfillset(&blocked);
	for (size_t i = 0; i < COUNT_OF(faults); i++)
		sigdelset(&blocked, faults[i]);
	sigprocmask(SIG_SETMASK, &blocked, NULL);
	signal(SIGCHLD, SIG_DFL);
	prctl(PR_SET_NAME, "pftop-replay");
	setrlimit(RLIMIT_CORE, &(struct rlimit){0, 0});

	dup2(socket, HELPER_SOCKET);
	debug_closefrom(HELPER_SOCKET + 1);
	int nothing = open("/dev/null", O_RDWR);
	for (int standard = STDIN_FILENO; standard <= STDERR_FILENO; standard++)
		dup2(nothing, standard);
	if (nothing > HELPER_SOCKET)
		close(nothing);
}

static void report_crash(struct pause_log *log)
{
	pause_log_end_pause(log, clock_now());
	report_attempt(
		HELPER_SOCKET,
		&(struct attempt){.outcome = ATTEMPT_CRASHED, .stretch.thread = log->thread, .pauses = log->pauses});
	*log = (struct pause_log){0};
}

__attribute__((noreturn)) static void give_up(void)
{
	report_attempt(HELPER_SOCKET, &(struct attempt){.outcome = ATTEMPT_NO_INTERPRETER, .error_number = errno});
	_exit(1);
}

static struct commission *share_commission(void)
{
	void *shared = mmap(NULL, sizeof(struct commission), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);

	return shared == MAP_FAILED ? NULL : shared;
}

__attribute__((noreturn)) static void work(struct commission *commission)
{
	struct replay_options *options = &commission->options;

	if (!commission->has_options && recv(HELPER_SOCKET, options, sizeof(*options), 0) != sizeof(*options))
		_exit(0);
	commission->has_options = true;
	worker_run(HELPER_SOCKET, options, &commission->log);
	_exit(0);
}

/* Returns only if another worker is needed. */
static void outlive(pid_t worker, struct commission *commission)
{
	int status = 0;

	if (waitpid(worker, &status, 0) == worker && !status)
		_exit(0);
	report_crash(&commission->log);
	if (poll(&(struct pollfd){HELPER_SOCKET, POLLRDHUP, 0}, 1, RESTART_DELAY_MS))
		_exit(0);
}

__attribute__((noreturn)) static void supervise(struct commission *commission)
{
	for (;;) {
		pid_t worker = fork();

		if (worker < 0)
			give_up();
		if (!worker)
			work(commission);
		outlive(worker, commission);
	}
}

__attribute__((noreturn)) static void become_helper(int socket, const struct replay_options *options)
{
	leave_pftop_behind(socket);
	/* Not a session: with autogroups, that would give the helper as much CPU as all of the target's threads. */
	setpgid(0, 0);
	struct commission *commission = share_commission();
	if (!commission)
		give_up();
	commission->options = *options;
	commission->has_options = true;
	supervise(commission);
}

/*
 * Each forks before it changes anything that a command would inherit. All stay in the process group, as a parent in
 * another would keep it from being orphaned, and so change what Ctrl-Z does.
 */
void helper_become_ancestor(int socket)
{
	struct commission *commission = share_commission();
	pid_t above = 0;

	for (int generation = 0; generation <= ANCESTRAL_WORKERS; generation++) {
		pid_t self = getpid();

		/* Or there would be two workers, once its parent's place is taken. */
		if (!commission || (above && (prctl(PR_SET_PDEATHSIG, SIGKILL) || getppid() != above)))
			_exit(0);
		prctl(PR_SET_CHILD_SUBREAPER, 1);
		pid_t below = fork_with_record_locks();
		if (below < 0)
			_exit(0);
		if (!below) {
			above = self;
			continue;
		}
		leave_pftop_behind(socket);
		if (generation < ANCESTRAL_WORKERS)
			outlive(below, commission);
		process_volunteer_to_be_killed();
		if (generation)
			work(commission);
		supervise(commission);
	}
	close(socket);
}

char *helper_explain_failure(int error_number)
{
	const char *remedy = error_number == EAGAIN   ? "; raise ulimit -u and -i, or the cgroup's pids.max"
			     : error_number == EMFILE ? "; raise ulimit -n"
			     : error_number == ENOMEM ? "; raise ulimit -v, or free some memory"
						      : "";

	return string_format("replay could not start its interpreter (%s)%s", strerrordesc_np(error_number), remedy);
}

static char *commission_ancestor(const struct replay_options *options, int *socket)
{
	*socket = fcntl(options->ancestor, F_DUPFD_CLOEXEC, 0);
	if (*socket < 0)
		return helper_explain_failure(errno);
	send(*socket, options, sizeof(*options), MSG_NOSIGNAL);
	return NULL;
}

char *helper_start(const struct replay_options *options, pid_t *pid, int *socket)
{
	int ends[2];

	*pid = 0;
	*socket = -1;
	if (!architecture_here())
		return string_copy("replay has an interpreter only for x86-64");
	if (options->ancestor > 0)
		return commission_ancestor(options, socket);
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return helper_explain_failure(errno);
	pid_t child = fork();
	int error_number = errno;
	if (!child) {
		close(ends[0]);
		become_helper(ends[1], options);
	}
	close(ends[1]);
	if (child < 0) {
		close(ends[0]);
		return helper_explain_failure(error_number);
	}
	*pid = child;
	*socket = ends[0];
	return NULL;
}

void helper_end(pid_t pid, int socket)
{
	/* Unlike closing, this reaches the helper even while a forked child still has the descriptor. */
	shutdown(socket, SHUT_WR);
	for (ssize_t size = 1; size > 0 || (size < 0 && (errno == ECONNRESET || errno == EINTR));)
		size = recv(socket, &(char){0}, 1, 0);
	close(socket);
	if (pid)
		waitpid(pid, NULL, 0);
}
