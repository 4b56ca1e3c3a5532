#include "collectors/target/launch.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collectors/mpi/preload.h"
#include "collectors/sampler/timer_offer.h"
#include "collectors/tasks/processes.h"
#include "procfs/record_locks.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define DEBUGINFOD_URLS "DEBUGINFOD_URLS"
#define BYTES_TOUCHED_BY_EXEC (1 << 20) /* at most, between the gate and the new program */

struct gate_news {
	int stop_signal, exec_error; /* one of them is 0 */
};

static struct rlimit raise_limit(int resource)
{
	struct rlimit old;

	getrlimit(resource, &old);
	setrlimit(resource, &(struct rlimit){old.rlim_max, old.rlim_max});
	return old;
}

void inheritance_adapt_own_process(struct inheritance *inheritance)
{
	inheritance->files = raise_limit(RLIMIT_NOFILE);
	inheritance->locked_memory = raise_limit(RLIMIT_MEMLOCK);
	inheritance->address_space = raise_limit(RLIMIT_AS);
	inheritance->data = raise_limit(RLIMIT_DATA);
	inheritance->pftop = getpid();
	inheritance->caller = getppid();
	/* libdw would otherwise ask a server about the target's binaries. */
	inheritance->debuginfod_urls = getenv(DEBUGINFOD_URLS);
	unsetenv(DEBUGINFOD_URLS);
}

static void inherit_limits_and_environment(const struct inheritance *inheritance)
{
	if (inheritance->debuginfod_urls)
		setenv(DEBUGINFOD_URLS, inheritance->debuginfod_urls, true);
	setrlimit(RLIMIT_NOFILE, &inheritance->files);
	setrlimit(RLIMIT_MEMLOCK, &inheritance->locked_memory);
	setrlimit(RLIMIT_AS, &inheritance->address_space);
	setrlimit(RLIMIT_DATA, &inheritance->data);
}

static void take_streams(struct launch_setup setup)
{
	if (setup.aside < 0)
		return;
	dup2(setup.aside, STDOUT_FILENO);
	dup2(setup.aside, STDERR_FILENO);
	/* Unlike a group in the background, another session may still read a terminal on stdin. */
	setsid();
	prctl(PR_SET_PDEATHSIG, SIGKILL);
}

static void do_nothing(int number)
{
	(void)number;
}

/*
 * Stopping before exec would leave pftop waiting at the gate for ever, so pftop is told to send the signal again after
 * it. Exec puts the default action back.
 */
static void put_off_stops(int gate)
{
	static const int stops[] = {SIGTSTP, SIGTTIN, SIGTTOU};
	sigset_t pending;

	sigpending(&pending);
	for (size_t i = 0; i < COUNT_OF(stops); i++) {
		if (signal(stops[i], do_nothing) == SIG_IGN)
			signal(stops[i], SIG_IGN);
		else if (sigismember(&pending, stops[i]))
			write_all(gate, &(struct gate_news){.stop_signal = stops[i]}, sizeof(struct gate_news));
	}
}

__attribute__((noreturn)) static void become_command(char **command, const struct inheritance *inheritance,
						     struct launch_setup setup, int gate)
{
	struct rusage usage;
	char go;

	/* For those of pftop's processes that are not its ancestors. Yama does not hand this down to children. */
	prctl(PR_SET_PTRACER, inheritance->pftop);
	take_streams(setup);
	if (setup.measured)
		preload_for(command);
	inherit_limits_and_environment(inheritance);
	getrusage(RUSAGE_SELF, &usage);
	write_all(gate, &usage.ru_maxrss, sizeof(usage.ru_maxrss));
	if (read(gate, &go, 1) != 1)
		_exit(STATUS_FAILURE);
	sigaction(SIGCHLD, &inheritance->on_child, NULL);
	put_off_stops(gate);
	sigprocmask(SIG_SETMASK, &inheritance->signal_mask, NULL);
	execvp(command[0], command);
	write_all(gate, &(struct gate_news){.exec_error = errno}, sizeof(struct gate_news));
	_exit(STATUS_FAILURE);
}

pid_t launch_fork(struct launch_setup setup)
{
	return setup.takes_locks ? fork_with_record_locks() : fork();
}

bool launch_init(struct launch *launch, char **command, const struct inheritance *inheritance,
		 struct launch_setup setup, struct error *error)
{
	int gate[2];

	*launch = (struct launch){.program = command[0], .gate = -1};
	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, gate))
		return fail(error, STATUS_FAILURE, "cannot prepare to start %s: %m; raise ulimit -n", command[0]);
	struct timer_offer timer = setup.measured ? timer_offer_create() : (struct timer_offer){.id = -1};
	pid_t pid = launch_fork(setup);
	if (!pid) {
		close(gate[0]);
		timer_offer_accept(timer);
		become_command(command, inheritance, setup, gate[1]);
	}
	close(gate[1]);
	launch->gate = gate[0];
	launch->timer_segment = timer.id;
	timer_offer_release(timer);
	if (pid < 0)
		return fail(error, STATUS_FAILURE, "cannot start %s: %m; check ulimit -u and free memory", command[0]);
	launch->pid = pid;
	if (setup.leads_group && !setpgid(pid, pid) && setup.terminal >= 0)
		tcsetpgrp(setup.terminal, pid);
	return true;
}

void launch_deinit(struct launch *launch)
{
	if (launch->gate < 0)
		return;
	shutdown(launch->gate, SHUT_WR);
	close_and_forget(&launch->gate);
	launch_reap(launch);
}

bool launch_release(struct launch *launch, struct error *error)
{
	long kilobytes;
	int cause = 0, stop_signal = 0;

	if (read(launch->gate, &kilobytes, sizeof(kilobytes)) == sizeof(kilobytes))
		launch->borrowed_bytes = 1024.0 * (double)kilobytes + BYTES_TOUCHED_BY_EXEC;
	launch->start_time = clock_seconds(CLOCK_REALTIME);
	write_all(launch->gate, "", 1);
	for (struct gate_news news; !cause && read(launch->gate, &news, sizeof(news)) == sizeof(news);) {
		cause = news.exec_error;
		stop_signal = news.stop_signal;
	}
	if (!cause) {
		close_and_forget(&launch->gate);
		if (stop_signal)
			kill(launch->pid, stop_signal);
		return true;
	}
	return launch_explain_failure(launch->program, cause, error);
}

bool launch_explain_failure(const char *program, int cause, struct error *error)
{
	if (cause == ENOENT || cause == ENOTDIR)
		return fail(error, STATUS_NOT_FOUND, "%s: command not found; check its name, its #! line and PATH",
			    program);
	return fail(error, STATUS_NOT_EXECUTABLE, "%s: cannot be run: %s; check that it is an executable file", program,
		    strerror(cause));
}

bool launch_has_exited(const struct launch *launch)
{
	siginfo_t child = {0};

	return !launch->pid || (!waitid(P_PID, launch->pid, &child, WEXITED | WNOHANG | WNOWAIT) && child.si_pid);
}

/* The C library's waitid() hides the usage. */
void launch_look(struct launch *launch)
{
	siginfo_t child = {0};

	if (launch->pid)
		waitid(P_PID, launch->pid, &child, WSTOPPED | WNOHANG | WNOWAIT);
	launch->stop_signal = child.si_code == CLD_STOPPED ? child.si_status : 0;
	launch->exited = launch_has_exited(launch);
	if (launch->exited && launch->pid)
		syscall(SYS_waitid, P_PID, launch->pid, &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT, &launch->usage);
}

bool launch_awaits_terminal(const struct launch *launch)
{
	return launch->stop_signal == SIGTTIN || launch->stop_signal == SIGTTOU;
}

void launch_reap(struct launch *launch)
{
	if (launch->pid && wait4(launch->pid, &launch->wait_status, 0, &launch->usage) > 0)
		launch->end_time = clock_seconds(CLOCK_REALTIME);
	launch->pid = launch->stop_signal = 0;
}

static bool signal_and_wake(pid_t pid, int signal_number)
{
	return !kill(pid, signal_number) && !kill(pid, SIGCONT);
}

bool launch_end(const struct launch *launch, int signal_number)
{
	struct processes family;

	if (!launch->pid)
		return false;
	/* Listed first, as a shell that ends leaves its children to another parent. */
	if (processes_init(&family) && processes_add(&family, launch->pid))
		processes_find_descendants(&family);
	pid_t session = getsid(launch->pid);
	bool reached = signal_and_wake(launch->pid, signal_number);
	MAP_FOR_EACH (const struct process, process, &family.by_pid)
		if (process->pid != launch->pid && getsid(process->pid) == session)
			signal_and_wake(process->pid, signal_number);
	processes_deinit(&family);
	return reached;
}

int launch_exit_status(const struct launch *launch)
{
	int status = launch->wait_status;

	return WIFSIGNALED(status) ? STATUS_SIGNAL_BASE + WTERMSIG(status) : WEXITSTATUS(status);
}
