#include "collectors/target/terminal_keeper_process.h"

#include "base/clock.h"
#include "base/file.h"
#include "base/memory.h"
#include "collectors/target/caller.h"
#include "collectors/target/prompts.h"
#include "procfs/thread_stat.h"

#include <errno.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#define TICK_SECONDS 0.1
/* More than a terminal's buffers hold: by then, what a command wrote before an order has all been read. */
#define BUFFERED_BYTES (256 << 10)

struct keeping {
	struct keeper_setup *links;
	struct pty *pty;
	struct held_output *output;
	struct launcher *launcher;
	struct prompts prompts;
	int signals;
	pid_t pftop, job;
	bool in_foreground;
	pid_t displaced; /* the group that is to have the stand-in again after `fg`; or 0 */
	enum keeper_order order;
	double order_id;
	bool owes_answer;
	ssize_t bytes_before_answer;
	off_t size_told;
};

static void tell(const struct keeping *keeping, enum keeper_news news, int flags)
{
	send(keeping->links->orders, &(struct keeper_message){news, keeping->order_id}, sizeof(struct keeper_message),
	     MSG_NOSIGNAL | flags);
}

/*
 * The kernel keeps a background job from its terminal, but not a process of another session. So the command is put in
 * the stand-in's background meanwhile, and stops if it reads or sets modes.
 */
static void find_foreground(struct keeping *keeping)
{
	struct thread_stat stat;

	keeping->in_foreground =
		thread_read_stat(keeping->pftop, keeping->pftop, &stat) && stat.foreground_group == keeping->job;
	bool banned = !keeping->in_foreground && keeping->order != KEEPER_LEAVE && keeping->launcher->launch.pid;

	if (banned && !keeping->displaced) {
		keeping->displaced = tcgetpgrp(keeping->pty->master);
		pty_take_foreground(keeping->pty);
	} else if (!banned && keeping->displaced) {
		tcsetpgrp(keeping->pty->master, keeping->displaced);
		keeping->displaced = 0;
	}
}

static bool passes_keys(const struct keeping *keeping)
{
	return keeping->in_foreground && (keeping->order == KEEPER_LEND || keeping->order == KEEPER_PASS_KEYS);
}

/* A command that is continued may write before the terminal is ready for it again. */
static bool may_print(const struct keeping *keeping)
{
	return keeping->order != KEEPER_HOLD && (keeping->order != KEEPER_SUSPEND || keeping->owes_answer);
}

static void set_real_modes(struct keeping *keeping)
{
	bool prints_held_output = keeping->in_foreground && keeping->owes_answer && may_print(keeping);

	pty_set_real_modes(keeping->pty, passes_keys(keeping) ? REAL_PASSES_KEYS
					 : prints_held_output ? REAL_LOSSLESS
							      : REAL_UNTOUCHED);
}

static void obey(struct keeping *keeping, enum keeper_order order)
{
	if (keeping->order == KEEPER_HOLD && order != KEEPER_HOLD)
		held_output_repeat_line(keeping->output);
	if (order == KEEPER_LEND)
		prompts_note_lent(&keeping->prompts);
	if (order == KEEPER_PRINT || order == KEEPER_PASS_KEYS || order == KEEPER_LEAVE)
		keeping->output->spooling = false;
	if (order == KEEPER_LEAVE) {
		launcher_do(keeping->launcher, LAUNCH_CANCEL);
		inherited_release_all();
		close_and_forget(&keeping->pty->slave);
	}
	keeping->order = order;
	keeping->owes_answer = true;
	keeping->bytes_before_answer = BUFFERED_BYTES;
	find_foreground(keeping);
}

static void take_order(struct keeping *keeping)
{
	struct keeper_message message;

	if (recv(keeping->links->orders, &message, sizeof(message), 0) != sizeof(message)) {
		close_and_forget(&keeping->links->orders);
		obey(keeping, KEEPER_LEAVE);
		return;
	}
	keeping->order_id = message.order_id;
	obey(keeping, message.kind);
}

static bool takes_output(const struct keeping *keeping)
{
	return keeping->pty->master >= 0 && (keeping->order == KEEPER_HOLD ? held_output_has_room(keeping->output)
									   : held_output_is_printed(keeping->output));
}

/* The command then gets the errors that the real terminal would have given it. */
static void lose_terminal(struct keeping *keeping)
{
	pty_take_foreground(keeping->pty);
	pty_deinit(keeping->pty);
}

/* False if nobody can write any more. */
static bool move_output(struct keeping *keeping)
{
	bool writable = keeping->pty->master >= 0;

	if (takes_output(keeping)) {
		ssize_t size = held_output_take(keeping->output, keeping->pty->master);

		writable = size > 0 || (size < 0 && errno == EAGAIN);
		keeping->bytes_before_answer = size > 0 ? keeping->bytes_before_answer - size : 0;
	}
	set_real_modes(keeping);
	if (writable && may_print(keeping) && !held_output_print(keeping->output, keeping->pty->real))
		lose_terminal(keeping);
	return writable && keeping->pty->master >= 0;
}

static void answer_if_done(struct keeping *keeping, bool writable)
{
	const struct launch *launch = &keeping->launcher->launch;
	bool printed = !writable || (keeping->bytes_before_answer <= 0 && held_output_is_printed(keeping->output));
	bool leaving = keeping->order == KEEPER_LEAVE;
	bool awaits_output = leaving || keeping->order == KEEPER_PRINT || keeping->order == KEEPER_SUSPEND;

	if (!keeping->owes_answer || (awaits_output && !printed))
		return;
	keeping->owes_answer = false;
	set_real_modes(keeping);
	/* A shell repairs the modes that a killed command leaves, but it will see pftop exit. */
	if (leaving && keeping->in_foreground && !launch->pid && WIFEXITED(launch->wait_status))
		pty_hand_over_modes(keeping->pty);
	tell(keeping, leaving && !writable && !launch->pid ? KEEPER_DONE_AND_ENDING : KEEPER_DONE, 0);
	if (leaving)
		close_and_forget(&keeping->links->orders);
}

static void pass_keys(struct keeping *keeping)
{
	struct termios modes = pty_modes(keeping->pty);
	char keys[1024];

	find_foreground(keeping);
	ssize_t size = passes_keys(keeping) ? read(keeping->pty->real, keys, sizeof(keys)) : 0;
	if (size <= 0)
		return;
	if (keeping->order == KEEPER_LEND && keys[size - 1] == KEY_BACK_TO_SCREEN) {
		prompts_dismiss(&keeping->prompts);
		size--;
	} else {
		prompts_note_key(&keeping->prompts, keys[size - 1], &modes);
	}
	write_all(keeping->pty->master, keys, size);
}

static void follow_command(struct keeping *keeping)
{
	const struct launch *launch = &keeping->launcher->launch;

	if (!launch->pid)
		return;
	bool was_displaced = keeping->displaced;

	launcher_do(keeping->launcher, LAUNCH_LOOK);
	find_foreground(keeping);
	/* It came to the terminal just after `fg`, of which nobody is told. */
	if (was_displaced && !keeping->displaced && launch_awaits_terminal(launch))
		kill(-launch->pid, SIGCONT);
	if (keeping->links->orders >= 0 && (launch->exited || launch->stop_signal))
		kill(keeping->pftop, SIGCHLD);
	else if (launch->exited)
		launcher_do(keeping->launcher, LAUNCH_REAP);
}

/* News is repeated until it is acted on, so none need wait for room. */
static void tick(struct keeping *keeping)
{
	const struct launch *launch = &keeping->launcher->launch;
	bool holding = keeping->order == KEEPER_HOLD;

	find_foreground(keeping);
	if (keeping->in_foreground)
		pty_follow_size(keeping->pty);
	if (!holding && keeping->order != KEEPER_LEND)
		return;
	if (launch->pid && launch->gate < 0 && keeping->in_foreground)
		prompts_look(&keeping->prompts, launch->pid, keeping->pty, keeping->output);
	if (!keeping->output->spooling)
		tell(keeping, KEEPER_FULL, MSG_DONTWAIT);
	else if (keeping->prompts.asks == holding && keeping->in_foreground)
		tell(keeping, holding ? KEEPER_COMMAND_ASKS : KEEPER_COMMAND_ANSWERED, MSG_DONTWAIT);
	else if (holding && keeping->output->size != keeping->size_told)
		tell(keeping, KEEPER_OUTPUT_GREW, MSG_DONTWAIT);
	keeping->size_told = keeping->output->size;
}

/* A script that runs pftop gets the key too, and its shell may have taken the real terminal already. */
static void press_key(const struct keeping *keeping, int number)
{
	if (keeping->displaced)
		tcsetpgrp(keeping->pty->master, keeping->displaced);
	pty_signal_foreground(keeping->pty, number);
	if (keeping->displaced)
		pty_take_foreground(keeping->pty);
}

/* As in keeper_signal(). */
static void signal_command(const struct keeping *keeping, int number)
{
	pid_t command = keeping->launcher->launch.pid;

	if (command && number == SIGCONT)
		kill(-command, SIGCONT);
	else if (number == SIGINT || number == SIGQUIT || number == SIGTSTP)
		press_key(keeping, number);
}

static void take_signals(struct keeping *keeping)
{
	const struct launcher *launcher = keeping->launcher;

	for (struct signalfd_siginfo caught;
	     caller_sift_signals(keeping->signals, launcher->inheritance, launcher->launch.pid, &caught);)
		if (caught.ssi_signo == SIGWINCH)
			pty_follow_size(keeping->pty);
		else if (caught.ssi_signo == SIGCHLD)
			follow_command(keeping);
		else if ((pid_t)caught.ssi_pid == keeping->pftop)
			signal_command(keeping, (int)caught.ssi_signo);
}

static void serve(struct keeping *keeping, double deadline)
{
	enum { ORDERS, STEPS, SIGNALS, OUTPUT, REAL };
	struct keeper_setup *links = keeping->links;
	bool prints = may_print(keeping) && !held_output_is_printed(keeping->output);
	struct pollfd waits[] = {
		[ORDERS] = {links->orders, POLLIN},
		[STEPS] = {links->steps, POLLIN},
		[SIGNALS] = {keeping->signals, POLLIN},
		[OUTPUT] = {takes_output(keeping) ? keeping->pty->master : -1, POLLIN},
		[REAL] = {keeping->pty->real, (passes_keys(keeping) ? POLLIN : 0) | (prints ? POLLOUT : 0)},
	};

	poll(waits, COUNT_OF(waits), keeping->owes_answer && !prints ? 0 : clock_timeout(deadline));
	if (waits[SIGNALS].revents)
		take_signals(keeping);
	if (waits[STEPS].revents)
		find_foreground(keeping);
	if (waits[STEPS].revents && !launcher_serve(keeping->launcher, links->steps))
		close_and_forget(&links->steps);
	/* It has no report to write, and must not hold open a pipe whose reader waits for the end. */
	if (waits[STEPS].revents && keeping->launcher->forks)
		inherited_release_all();
	if (waits[ORDERS].revents)
		take_order(keeping);
	if (waits[REAL].revents & (POLLHUP | POLLERR))
		lose_terminal(keeping);
	else if (waits[REAL].revents & POLLIN)
		pass_keys(keeping);
}

void keeper_process_run(struct keeper_setup *setup, struct launcher *launcher)
{
	struct keeping keeping = {.links = setup,
				  .pty = &setup->pty,
				  .output = &setup->output,
				  .launcher = launcher,
				  .pftop = getppid(),
				  .job = getpgrp()};
	bool writable = true;

	witness_become("terminal-keeper", launcher->command);
	keeping.signals = caller_open_signals();
	pty_start_session(keeping.pty);
	launcher->setup.terminal = keeping.pty->slave;
	for (double next_tick = 0; writable || setup->orders >= 0;) {
		serve(&keeping, setup->orders >= 0 ? next_tick : INFINITY);
		writable = move_output(&keeping);
		answer_if_done(&keeping, writable);
		if (setup->orders >= 0 && clock_now() >= next_tick) {
			tick(&keeping);
			next_tick = clock_now() + TICK_SECONDS;
		}
	}
	pty_take_foreground(keeping.pty);
	_exit(EXIT_SUCCESS);
}
