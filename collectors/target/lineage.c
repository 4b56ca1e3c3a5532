#include "collectors/target/lineage.h"

#include "base/debug.h"
#include "base/memory.h"
#include "collectors/replay/helper/helper.h"
#include "collectors/sampler/timer_offer.h"
#include "collectors/target/caller.h"
#include "collectors/target/launcher.h"
#include "collectors/target/signal_witness.h"
#include "procfs/machine.h"
#include "procfs/thread_status.h"

#include <linux/capability.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/param.h>
#include <sys/pidfd.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

enum lineage_kind lineage_needed(void)
{
	if (machine_ptrace_scope() == 1 && !process_is_capable(CAP_SYS_PTRACE))
		return LINEAGE_UNDER_HELPER;
	return perf_events_are_refused() ? LINEAGE_PARENT : LINEAGE_NONE;
}

static void close_all_but(int first, int second, int third)
{
	int highest = MAX(first, MAX(second, third));

	debug_close();
	for (int descriptor = 0; descriptor < highest; descriptor++)
		if (descriptor != first && descriptor != second && descriptor != third)
			close(descriptor);
	closefrom(highest + 1);
}

/* The command itself is left for the launcher's steps. */
static void tend_children(struct launch *launch, pid_t client)
{
	for (;;) {
		siginfo_t child = {0};

		if (waitid(P_ALL, 0, &child, WEXITED | WNOHANG | WNOWAIT) || !child.si_pid ||
		    child.si_pid == launch->pid)
			break;
		waitpid(child.si_pid, NULL, 0);
	}
	launch_look(launch);
	if (launch->exited || launch->stop_signal)
		kill(client, SIGCHLD);
}

static void serve(struct launcher *launcher, int link, pid_t client)
{
	int signals = caller_open_signals();

	for (;;) {
		struct pollfd waits[] = {{link, POLLIN, 0}, {signals, POLLIN, 0}};

		poll(waits, COUNT_OF(waits), -1);
		for (struct signalfd_siginfo caught;
		     caller_sift_signals(signals, launcher->inheritance, launcher->launch.pid, &caught);)
			if (caught.ssi_signo == SIGCHLD)
				tend_children(&launcher->launch, client);
		if (waits[0].revents && !launcher_serve(launcher, link))
			return;
	}
}

/*
 * So that `kill 0` is not taken for `kill $PPID`. A parent elsewhere in the session keeps a group from being orphaned,
 * which changes what Ctrl-Z does, and a session leader's group always is.
 */
static void leave_group(const struct launcher *launcher)
{
	if (launcher->setup.terminal < 0 && getpgrp() == getsid(0))
		setsid();
	else
		setpgid(0, 0);
}

static _Noreturn void become_lineage(struct launcher *launcher, int link, int socket, pid_t client)
{
	int helper_exit = socket < 0 ? -1 : pidfd_open(getpid(), 0);

	job_control_forget(&launcher->job);
	if (socket >= 0)
		helper_become_ancestor(socket);
	prctl(PR_SET_CHILD_SUBREAPER, 1);
	launcher->lineage_kind = LINEAGE_NONE;
	if (!launcher_take(launcher, LAUNCH_FORK, &(struct error){0}))
		_exit(EXIT_FAILURE);
	launcher->launch.adopter = getpid();
	witness_become("command-parent", launcher->command);
	leave_group(launcher);
	close_all_but(link, launcher->launch.gate, helper_exit);
	serve(launcher, link, client);
	/* The command would else pass from one ending process to the next, and get a parent-death signal from each. */
	if (helper_exit >= 0)
		poll(&(struct pollfd){helper_exit, POLLIN, 0}, 1, -1);
	_exit(EXIT_SUCCESS);
}

bool lineage_start(struct launcher *launcher)
{
	int links[2] = {-1, -1}, sockets[2] = {-1, -1};
	bool has_helper = launcher->lineage_kind == LINEAGE_UNDER_HELPER;
	bool linked = !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, links) &&
		      (!has_helper || !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets));
	pid_t self = getpid();

	prctl(PR_SET_CHILD_SUBREAPER, 1);
	pid_t first = linked ? launch_fork(launcher->setup) : -1;
	if (!first) {
		close(links[0]);
		cleanup_close(&sockets[0]);
		become_lineage(launcher, links[1], sockets[1], self);
	}
	cleanup_close(&links[1]);
	cleanup_close(&sockets[1]);
	launcher->lineage = (struct lineage){.link = links[0]};
	launcher->helper = sockets[0];
	*(has_helper ? &launcher->lineage.helper : &launcher->lineage.parent) = MAX(first, 0);
	return first > 0;
}

static void reap(pid_t *child)
{
	if (*child)
		waitpid(*child, NULL, 0);
	*child = 0;
}

/* Waiting for the parent adds the command's usage to pftop's, where time(1) looks for it. */
void lineage_end(struct lineage *lineage)
{
	reap(&lineage->helper);
	prctl(PR_SET_CHILD_SUBREAPER, 0);
	close_and_forget(&lineage->link);
	reap(&lineage->parent);
}

void lineage_outlive(struct lineage *lineage)
{
	reap(&lineage->helper);
	reap(&lineage->parent);
}
