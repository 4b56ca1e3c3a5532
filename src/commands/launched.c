#include "commands/launched.h"

#include "base/memory.h"
#include "base/terminal_modes.h"
#include "collectors/target/caller.h"
#include "procfs/thread_stat.h"
#include "procfs/thread_status.h"

#include <poll.h>
#include <sys/wait.h>
#include <unistd.h>

/* A shell does so after a command that was killed, but it will see pftop exit. */
static void mend_terminal(const struct launched *launched)
{
	if (!launched->has_terminal || !WIFSIGNALED(launched->launcher.launch.wait_status))
		return;
	AUTO_CLOSE int terminal = terminal_open_in_foreground();

	tcsetattr(terminal, TCSANOW, &launched->first_modes);
}

bool launched_prepare(struct launched *launched, bool behind_screen, struct error *error)
{
	struct launcher *launcher = &launched->launcher;
	int terminal = behind_screen || inherited_output_is_piped() ? -1 : terminal_open_in_foreground();

	launched->has_terminal = !tcgetattr(terminal, &launched->first_modes);
	cleanup_close(&terminal);
	job_control_init(&launcher->job, launcher->command, behind_screen);
	launcher->setup.leads_group = behind_screen || launcher->job.shares_session;
	return !behind_screen || keeper_init(&launched->keeper, launcher, error);
}

void launched_deinit(struct launched *launched)
{
	launcher_do(&launched->launcher, LAUNCH_CANCEL);
	mend_terminal(launched);
	keeper_deinit(&launched->keeper);
	close_and_forget(&launched->launcher.parent);
	job_control_deinit(&launched->launcher.job);
}

static bool was_sent_to_group(struct witness witness, struct caught_signal caught)
{
	if (witness.link < 0)
		return caught.from_terminal;
	if (!witness_saw(witness, caught.number, caught.sender))
		return false;
	/* Two in quick succession, as timeout(1) sends them, may have been one to the witness. */
	if (signals_discard(caught.number))
		witness_saw(witness, caught.number, caught.sender);
	return true;
}

static void signal_group(const struct launched *launched, int number)
{
	if (launched->keeper.pid && number == SIGCONT)
		keeper_signal(&launched->keeper, number);
	else
		kill(-launched->launcher.launch.pid, number);
}

/* As under `ssh -t host pftop`, no shell could continue it. A shell behind the screen does continue its own jobs. */
static bool stands_for_orphaned_group(pid_t command)
{
	struct thread_stat stat;

	return getpgrp() == getsid(0) && thread_read_stat(command, command, &stat) && stat.foreground_group == command;
}

static bool would_take_default_action(pid_t pid, int number)
{
	struct thread_status status;

	return !thread_status_read(&status, pid, pid) ||
	       !((status.caught_signals | status.blocked_signals) >> (number - 1) & 1);
}

/* A handler often stops its process after all. Only the command's own stop would be seen, and undone. */
static void pass_key(const struct launched *launched, int number)
{
	pid_t command = launched->launcher.launch.pid;

	if (number != SIGTSTP || !stands_for_orphaned_group(command))
		keeper_signal(&launched->keeper, number);
	else if (!would_take_default_action(command, number))
		kill(command, number);
}

static void pass_to_group(const struct launched *launched, struct caught_signal caught)
{
	const struct job_control *job = &launched->launcher.job;
	pid_t command = launched->launcher.launch.pid;
	/* One that has made a group of its own would, in pftop's place as the leader, have stayed in this one. */
	bool has_pftops_place = getpgid(command) == command && (launched->keeper.pid || getpgrp() == getpid());
	/* The screen may have read Ctrl-Z as a key, and sent the signal itself. */
	bool is_a_key = caught.number == SIGTSTP || (caught.from_terminal && caught.number != SIGHUP);

	/* What has reached a process outside the group has reached the command too. */
	if (!has_pftops_place || witness_saw(job->outside, caught.number, caught.sender))
		return;
	if (launched->keeper.pid && is_a_key)
		pass_key(launched, caught.number);
	else
		signal_group(launched, caught.number);
	/* While this one is pending there, another of its kind would go unseen. */
	if (job->shares_session)
		witness_saw(job->outside, caught.number, getpid());
}

bool launched_pass_on(struct launched *launched, struct caught_signal caught)
{
	struct launcher *launcher = &launched->launcher;
	pid_t command = launcher->launch.pid;

	if (caught.number == SIGCHLD)
		return true;
	if (caught.number == SIGWINCH && caught.from_terminal && launched->keeper.pid) {
		keeper_signal(&launched->keeper, SIGWINCH);
		return true;
	}
	bool to_group = !caught.queued && was_sent_to_group(launcher->job.inside, caught);
	if (!to_group && caller_takes(launcher->inheritance, launcher->last_pid, caught.number, caught.sender,
				      caught.queued ? &caught.value : NULL))
		return false;
	launched->had_ctrl_c |= caught.from_terminal && caught.number == SIGINT;
	if (caught.number == SIGTSTP && !caught.ignored)
		launched->stop = command ? STOP_ASKED_OF_COMMAND : STOP_ASKED_BETWEEN_RUNS;
	if (caught.number == SIGCONT) {
		launched->stop = STOP_NOT_ASKED;
		job_control_pass_terminal(&launcher->job);
	}
	/* Each step has the keeper look for the foreground, which may just have changed. */
	if (launched->keeper.pid && (caught.number == SIGCONT || caught.from_terminal))
		launcher_do(launcher, LAUNCH_LOOK);
	/* The witness only wakes pftop, for a command that runs already. */
	if (!command || (caught.sender && caught.sender == launcher->job.inside.pid))
		return true;
	if (caught.queued)
		sigqueue(command, caught.number, caught.value);
	else if (to_group)
		pass_to_group(launched, caught);
	else
		kill(command, caught.number);
	return true;
}

bool launched_died_of_ctrl_c(const struct launched *launched)
{
	const struct launch *launch = &launched->launcher.launch;

	return (launched->had_ctrl_c || launch->key_signal == SIGINT) && WIFSIGNALED(launch->wait_status) &&
	       WTERMSIG(launch->wait_status) == SIGINT;
}

bool launched_is_stopped(struct launched *launched)
{
	const struct launch *launch = &launched->launcher.launch;

	if (launch->stop_signal)
		launcher_do(&launched->launcher, LAUNCH_LOOK);
	return launch->stop_signal || launched->stop == STOP_ASKED_BETWEEN_RUNS;
}

/* Behind the screen, an editor stops what it takes for the whole job. A script that runs pftop is part of that. */
static bool stands_for_whole_job(const struct launched *launched, int number)
{
	return launched->keeper.pid && getpgrp() != getpid() && launched->stop == STOP_NOT_ASKED &&
	       (number == SIGTSTP || launched->keeper.order != KEEPER_HOLD);
}

/* False if no shell could continue it. */
static bool stop_as(const struct launched *launched, int number)
{
	if (signals_continue_waits())
		return true;
	return stands_for_whole_job(launched, number) ? signals_suspend_group() : signals_suspend(number);
}

void launched_stop_job(struct launched *launched)
{
	struct job_control *job = &launched->launcher.job;
	pid_t command = launched->launcher.launch.pid;
	int number = launched->launcher.launch.stop_signal ?: SIGTSTP;
	bool wants_terminal = launch_awaits_terminal(&launched->launcher.launch);

	/* It came to the terminal just after `fg`, of which pftop is not told. */
	if (wants_terminal && job->in_background && job_control_pass_terminal(job)) {
		kill(-command, SIGCONT);
		return;
	}
	/* It may have been stopped with the command, and must be awake in case the job is killed. */
	witness_entrust(job->outside, command);
	witness_entrust(job->inside, command);
	/* In an orphaned group the command would not have stopped either, and can never have the terminal. */
	if (!stop_as(launched, number) && command && launched->launcher.setup.leads_group) {
		if (wants_terminal)
			signal_group(launched, SIGHUP);
		signal_group(launched, SIGCONT);
	}
	witness_entrust(job->inside, 0);
	launched->stop = STOP_NOT_ASKED;
}

void launched_suspend(struct launched *launched, void (*stop)(struct launched *launched))
{
	enum keeper_order order = launched->keeper.order;

	if (order != KEEPER_HOLD)
		keeper_order(&launched->keeper, KEEPER_SUSPEND);
	stop(launched);
	keeper_order(&launched->keeper, order);
}

void launched_wait(struct launched *launched, int signals)
{
	if (!launcher_has_exited(&launched->launcher))
		keeper_order(&launched->keeper, KEEPER_PASS_KEYS);
	for (bool exited = false; !exited;) {
		exited = launcher_has_exited(&launched->launcher);
		if (launched->launcher.launch.stop_signal)
			launched_suspend(launched, launched_stop_job);
		poll((struct pollfd[]){{signals, POLLIN, 0}, {launched->launcher.parent, POLLIN, 0}}, 2,
		     exited ? 0 : -1);
		for (struct caught_signal caught; signals_next(signals, &caught);)
			launched_pass_on(launched, caught);
	}
	launcher_do(&launched->launcher, LAUNCH_REAP);
	keeper_order(&launched->keeper, KEEPER_PRINT);
}
