#include "commands/launched.h"

#include "base/memory.h"
#include "base/terminal_modes.h"
#include "procfs/thread_stat.h"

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
	int terminal = behind_screen || inherited_output_is_piped() ? -1 : terminal_open_in_foreground();

	launched->has_terminal = !tcgetattr(terminal, &launched->first_modes);
	cleanup_close(&terminal);
	launched->witness = witness_start(launched->launcher.command);
	return !behind_screen || keeper_init(&launched->keeper, &launched->launcher, launched->witness, error);
}

void launched_deinit(struct launched *launched)
{
	launcher_do(&launched->launcher, LAUNCH_CANCEL);
	mend_terminal(launched);
	keeper_deinit(&launched->keeper);
	close_and_forget(&launched->launcher.parent);
	witness_end(&launched->witness);
}

static bool was_sent_to_group(const struct launched *launched, struct caught_signal caught)
{
	if (launched->witness.link < 0)
		return caught.from_terminal;
	if (!witness_saw(launched->witness.link, caught.number, caught.sender))
		return false;
	/* Two in quick succession, as timeout(1) sends them, may have been one to the witness. */
	if (signals_discard(caught.number))
		witness_saw(launched->witness.link, caught.number, caught.sender);
	return true;
}

/* A shell that runs behind the screen gives its terminal to one job after another. */
static pid_t group_for_keys(pid_t command)
{
	struct thread_stat stat;

	return thread_read_stat(command, command, &stat) && stat.foreground_group > 0 ? stat.foreground_group : command;
}

void launched_pass_on(struct launched *launched, struct caught_signal caught)
{
	const struct keeper *keeper = &launched->keeper;
	pid_t command = launched->launcher.launch.pid;

	if (caught.number == SIGCHLD)
		return;
	launched->had_ctrl_c |= caught.from_terminal && caught.number == SIGINT;
	if (caught.number == SIGWINCH && caught.from_terminal && keeper->pid) {
		kill(keeper->pid, SIGWINCH);
		return;
	}
	bool to_group = !caught.queued && was_sent_to_group(launched, caught);
	if (!command || (to_group && keeper->pid && witness_saw(keeper->witness, caught.number, caught.sender)))
		return;
	pid_t group = getpgid(command);
	/* One that has made a group of its own would, in pftop's place as the leader, have stayed in this one. */
	bool has_pftops_place = group == command && (keeper->pid || getpgrp() == getpid());
	bool is_a_key = caught.from_terminal && (caught.number == SIGINT || caught.number == SIGQUIT);

	if (caught.queued)
		sigqueue(command, caught.number, caught.value);
	else if (!to_group)
		kill(command, caught.number);
	else if (has_pftops_place)
		kill(keeper->pid && is_a_key ? -group_for_keys(command) : -group, caught.number);
}

bool launched_died_of_ctrl_c(const struct launched *launched)
{
	int status = launched->launcher.launch.wait_status;

	return launched->had_ctrl_c && WIFSIGNALED(status) && WTERMSIG(status) == SIGINT;
}

void launched_suspend(struct launched *launched)
{
	enum keeper_order order = launched->keeper.order;
	pid_t command = launched->launcher.launch.pid;

	if (order != KEEPER_HOLD)
		keeper_order(&launched->keeper, KEEPER_SUSPEND);
	/* With no shell to continue it, the kernel stops no job. It does stop a command that has a keeper. */
	if (!signals_suspend() && launched->keeper.pid && command)
		kill(-command, SIGCONT);
	keeper_order(&launched->keeper, order);
}

void launched_wait(struct launched *launched, int signals)
{
	if (!launcher_has_exited(&launched->launcher))
		keeper_order(&launched->keeper, KEEPER_PASS_KEYS);
	while (!launcher_has_exited(&launched->launcher)) {
		poll((struct pollfd[]){{signals, POLLIN, 0}, {launched->launcher.parent, POLLIN, 0}}, 2, -1);
		for (struct caught_signal caught; signals_next(signals, &caught);) {
			launched_pass_on(launched, caught);
			if (caught.number == SIGTSTP && !caught.ignored)
				launched_suspend(launched);
		}
	}
	launcher_do(&launched->launcher, LAUNCH_REAP);
	keeper_order(&launched->keeper, KEEPER_PRINT);
}
