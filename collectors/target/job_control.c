#include "collectors/target/job_control.h"

#include "base/memory.h"
#include "base/terminal_modes.h"
#include "collectors/target/inherited.h"
#include "procfs/thread_stat.h"

#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#define LOOK_MILLISECONDS 100
/* The members of a group that is killed end within this of one another. */
#define GROUP_END_MILLISECONDS 200

struct stop_search {
	pid_t pid;
	bool found;
};

static void note_if_stopped(void *context, pid_t tid)
{
	struct stop_search *search = context;
	struct thread_stat stat;

	search->found = search->found ||
			(thread_read_stat(search->pid, tid, &stat) && (stat.state == 'T' || stat.state == 't'));
}

/* Its first thread may have exited. */
static bool is_stopped(pid_t pid)
{
	struct stop_search search = {pid, false};

	threads_list(pid, note_if_stopped, &search);
	return search.found;
}

/* It has a ward while pftop is stopped for the command's sake. */
static _Noreturn void serve_inside(int link, pid_t pftop)
{
	for (pid_t ward = 0;;) {
		if (poll(&(struct pollfd){link, POLLIN, 0}, 1, ward ? LOOK_MILLISECONDS : -1) > 0) {
			if (!witness_answer(link, &ward))
				_exit(EXIT_SUCCESS);
		} else if (!is_stopped(ward) && is_stopped(pftop)) {
			kill(pftop, SIGCONT);
		}
	}
}

static bool move_foreground(int terminal, pid_t from, pid_t to)
{
	pid_t owner = tcgetpgrp(terminal);

	return owner == from ? !tcsetpgrp(terminal, to) : owner == to;
}

/* The SIGCONT that follows is passed on by pftop. */
static void share_stop(const struct job_control *job)
{
	if (!is_stopped(job->inside.pid) || is_stopped(job->command))
		return;
	pid_t own_group = getpgrp();

	setpgid(0, 0);
	kill(-job->command, SIGSTOP);
	if (!is_stopped(job->inside.pid))
		kill(-job->command, SIGCONT);
	setpgid(0, own_group);
}

static bool hangs_up_soon(int link)
{
	return poll(&(struct pollfd){link, 0, 0}, 1, GROUP_END_MILLISECONDS) > 0;
}

/* It keeps a link to the other witness, which therefore ends only if it is killed. */
static _Noreturn void serve_outside(struct job_control *job, pid_t pftops_group)
{
	setpgid(0, 0);
	for (;;) {
		struct pollfd question = {job->outside.link, POLLIN, 0};

		if (poll(&question, 1, job->command ? LOOK_MILLISECONDS : -1) > 0 &&
		    !witness_answer(job->outside.link, &job->command))
			break;
		if (!job->command || question.revents)
			continue;
		share_stop(job);
		/* A shell sends no signal when it brings a running job to the foreground. */
		move_foreground(job->terminal, pftops_group, job->command);
	}
	if (job->command && hangs_up_soon(job->inside.link))
		kill(-job->command, SIGKILL);
	_exit(EXIT_SUCCESS);
}

/*
 * Only as a shell's foreground job. Any other caller may signal pftop's group to end what the command left behind, as
 * the kernel does when a session ends. And only one group can have the terminal, which others of the job may need.
 */
static bool may_lead_group(int *terminal)
{
	bool has_children_in_group = !waitid(P_PGID, getpid(), &(siginfo_t){0}, WEXITED | WNOHANG | WNOWAIT);

	if (getpgrp() != getpid() || getsid(0) == getpid() || has_children_in_group)
		return false;
	*terminal = terminal_open_in_foreground();
	return *terminal >= 0 && !inherited_output_is_piped();
}

void job_control_init(struct job_control *job, char **command, bool behind_screen)
{
	pid_t pftop = getpid(), group = getpgrp();
	bool leads = !behind_screen && may_lead_group(&job->terminal);

	if (witness_fork(&job->inside, "signal-witness", command))
		serve_inside(job->inside.link, pftop);
	if (job->inside.pid && (leads || behind_screen) && witness_fork(&job->outside, "group-witness", command))
		serve_outside(job, group);
	job->shares_session = leads && job->outside.pid;
	if (!job->shares_session)
		close_and_forget(&job->terminal);
}

void job_control_deinit(struct job_control *job)
{
	witness_end(&job->outside);
	witness_end(&job->inside);
	job_control_forget(job);
}

void job_control_forget(struct job_control *job)
{
	cleanup_close(&job->inside.link);
	cleanup_close(&job->outside.link);
	cleanup_close(&job->terminal);
	*job = (struct job_control)JOB_CONTROL_NONE;
}

void job_control_begin_run(struct job_control *job, pid_t command)
{
	job->command = command;
	witness_entrust(job->outside, command);
	if (job->shares_session)
		setpgid(job->outside.pid, command);
	job_control_pass_terminal(job);
}

int job_control_end_run(struct job_control *job)
{
	pid_t group = job->command;

	job->command = 0;
	witness_entrust(job->outside, 0);
	if (job->terminal < 0)
		return 0;
	move_foreground(job->terminal, group, getpgrp());
	return witness_saw(job->outside, SIGINT, 0) ? SIGINT : witness_saw(job->outside, SIGQUIT, 0) ? SIGQUIT : 0;
}

bool job_control_pass_terminal(struct job_control *job)
{
	if (job->terminal < 0 || !job->command)
		return false;
	job->in_background = !move_foreground(job->terminal, getpgrp(), job->command);
	return !job->in_background;
}
