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
	job_control_forget(&launched->launcher.job);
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

void supervisor_await_job(struct launched *launched)
{
	(void)launched;
	raise(SIGSTOP);
}

static bool has_suspended_itself(pid_t measurer)
{
	siginfo_t child = {0};

	return !waitid(P_PID, measurer, &child, WSTOPPED | WNOHANG) && child.si_pid;
}

/* A crash under `ulimit -v` is a library's way of running out. allocate() exits instead. */
static bool ran_out_of_memory(int wait_status)
{
	if (!memory_is_limited())
		return false;
	return WIFEXITED(wait_status) ? WEXITSTATUS(wait_status) == STATUS_FAILURE
				      : WTERMSIG(wait_status) == SIGKILL || isfinite(free_address_space());
}

/* The shell must not see pftop stop before the child has closed its screen, so that one stops first. */
static void follow_stop(const struct supervisor *supervisor, struct launched *launched)
{
	bool has_screen = launched->keeper.pid, child_waits = has_screen && has_suspended_itself(supervisor->measurer);

	if (launched_is_stopped(launched)) {
		if (has_screen && !child_waits)
			signals_relay(supervisor->measurer, (struct caught_signal){.number = SIGCHLD});
		else
			launched_stop_job(launched);
	}
	if (child_waits)
		kill(supervisor->measurer, SIGCONT);
}

static void handle_signals(const struct supervisor *supervisor, struct launched *launched, int signals)
{
	for (struct caught_signal caught; signals_next(signals, &caught);) {
		if (caught.number == SIGCHLD && launched->launcher.launch.pid)
			launcher_do(&launched->launcher, LAUNCH_LOOK);
		if (caught.number == SIGCONT)
			kill(supervisor->measurer, SIGCONT);
		if (caught.number != SIGCHLD && launched_pass_on(launched, caught))
			signals_relay(supervisor->measurer, caught);
	}
	follow_stop(supervisor, launched);
}

enum measurer_fate supervisor_serve(struct supervisor *supervisor, struct launched *launched, int signals)
{
	for (bool serving = true; serving;) {
		/* A signal waits until there is a command to give it to. */
		struct pollfd waits[] = {{supervisor->link, POLLIN, 0},
					 {launched->launcher.forks ? signals : -1, POLLIN, 0},
					 {supervisor->reads, POLLIN, 0}};

		poll(waits, COUNT_OF(waits), -1);
		if (waits[1].revents)
			handle_signals(supervisor, launched, signals);
		if (waits[2].revents && !process_memory_serve(supervisor->reads))
			close_and_forget(&supervisor->reads);
		serving = !waits[0].revents || launcher_serve(&launched->launcher, supervisor->link);
	}
	close(supervisor->link);
	cleanup_close(&supervisor->reads);
	waitpid(supervisor->measurer, &supervisor->wait_status, 0);
	if (*supervisor->fate == MEASURER_CRASHED && ran_out_of_memory(supervisor->wait_status))
		return MEASURER_OUT_OF_MEMORY;
	return *supervisor->fate;
}
