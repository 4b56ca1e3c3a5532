#include "commands/supervisor.h"

#include "base/memory.h"
#include "collection/memory_guard.h"
#include "procfs/free_memory.h"
#include "procfs/process_memory.h"

#include <math.h>
#include <poll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static void become_measurer(struct launched *launched, int link, int reads, int *signals, bool survives)
{
	if (survives)
		setpgid(0, 0);
	else
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	*signals = signals_reopen_for_relayed(*signals);
	cleanup_close(&launched->launcher.parent);
	launched->launcher.parent = link;
	/* This process is no ancestor of the command. */
	if (launched->launcher.lineage_kind == LINEAGE_UNDER_HELPER)
		process_memory_delegate(reads);
	cleanup_close(&launched->witness.link);
	launched->witness = (struct witness){.link = -1};
}

bool supervisor_fork(struct supervisor *supervisor, struct launched *launched, int *signals, bool survives)
{
	enum measurer_fate *fate = mmap(NULL, sizeof(*fate), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	int steps[2] = {-1, -1}, reads[2] = {-1, -1};
	bool linked = fate != MAP_FAILED && !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, steps) &&
		      !socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, reads);

	if (linked)
		*fate = MEASURER_CRASHED;
	pid_t pid = linked ? fork() : -1;
	if (pid <= 0) {
		close_and_forget(&steps[0]);
		close_and_forget(&reads[0]);
	}
	if (pid) {
		cleanup_close(&steps[1]);
		cleanup_close(&reads[1]);
	} else {
		become_measurer(launched, steps[1], reads[1], signals, survives);
	}
	*supervisor = (struct supervisor){.measurer = pid, .link = steps[0], .reads = reads[0], .fate = fate};
	return pid >= 0;
}

void supervisor_finish(const struct supervisor *supervisor, struct launched *launched, enum measurer_fate fate)
{
	*supervisor->fate = fate;
	/* The keeper is still the parent's to use. */
	launched->keeper.link = -1;
}

static bool has_suspended_itself(pid_t measurer)
{
	siginfo_t child = {0};

	return !waitid(P_PID, measurer, &child, WSTOPPED | WNOHANG) && child.si_pid && child.si_status == SIGTSTP;
}

/* A crash under `ulimit -v` is a library's way of running out. allocate() exits instead. */
static bool ran_out_of_memory(int wait_status)
{
	if (!memory_is_limited())
		return false;
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) == STATUS_FAILURE
				      : WTERMSIG(wait_status) == SIGKILL || isfinite(free_address_space());
}

/* The shell must not see pftop stop before the child has given the terminal back, so that one stops first. */
static void handle_signal(const struct supervisor *supervisor, struct launched *launched, struct caught_signal caught,
			  bool *owes_stop)
{
	launched_pass_on(launched, caught);
	if (caught.number == SIGCONT)
		kill(supervisor->measurer, SIGCONT);
	if (caught.number == SIGTSTP || caught.number == SIGCONT)
		*owes_stop = caught.number == SIGTSTP && !caught.ignored;
	if (caught.number != SIGCHLD)
		signals_relay(supervisor->measurer, caught);
	else if (has_suspended_itself(supervisor->measurer))
		signals_suspend();
}

enum measurer_fate supervisor_serve(struct supervisor *supervisor, struct launched *launched, int signals)
{
	bool owes_stop = false;

	for (bool serving = true; serving;) {
		/* A signal waits until there is a command to give it to. */
		struct pollfd waits[] = {{supervisor->link, POLLIN, 0},
					 {launched->launcher.forks ? signals : -1, POLLIN, 0},
					 {supervisor->reads, POLLIN, 0}};

		poll(waits, COUNT_OF(waits), -1);
		for (struct caught_signal caught; waits[1].revents && signals_next(signals, &caught);)
			handle_signal(supervisor, launched, caught, &owes_stop);
		if (waits[2].revents && !process_memory_serve(supervisor->reads))
			close_and_forget(&supervisor->reads);
		serving = !waits[0].revents || launcher_serve(&launched->launcher, supervisor->link);
	}
	close(supervisor->link);
	cleanup_close(&supervisor->reads);
	waitpid(supervisor->measurer, &supervisor->wait_status, 0);
	if (owes_stop)
		launched_suspend(launched);
	if (*supervisor->fate == MEASURER_CRASHED && ran_out_of_memory(supervisor->wait_status))
		return MEASURER_OUT_OF_MEMORY;
	return *supervisor->fate;
}
