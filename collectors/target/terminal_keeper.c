#include "collectors/target/terminal_keeper.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collectors/target/terminal_keeper_process.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

static bool connect_ends(int *ours, int *theirs)
{
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;
	*ours = ends[0];
	*theirs = ends[1];
	return true;
}

static void close_links(struct keeper *keeper, struct launcher *launcher)
{
	close_and_forget(&keeper->link);
	close_and_forget(&launcher->parent);
}

static bool start(struct keeper *keeper, struct launcher *launcher, struct keeper_setup *setup, struct error *error)
{
	bool linked = connect_ends(&keeper->link, &setup->orders) && connect_ends(&launcher->parent, &setup->steps);
	pid_t pid = linked ? launch_fork(launcher->setup) : -1;

	if (!pid) {
		close_links(keeper, launcher);
		job_control_forget(&launcher->job);
		keeper_process_run(setup, launcher);
	}
	if (pid < 0) {
		fail(error, STATUS_FAILURE, "cannot start a process for the command's terminal: %m; use -b");
		close_links(keeper, launcher);
		return false;
	}
	keeper->pid = pid;
	return true;
}

bool keeper_init(struct keeper *keeper, struct launcher *launcher, struct error *error)
{
	AUTO_FREE struct keeper_setup *setup = allocate(sizeof(*setup));

	*keeper = KEEPER_NONE;
	setup->orders = setup->steps = setup->output.spool = -1;
	bool started = pty_init(&setup->pty, error) && held_output_init(&setup->output, error) &&
		       start(keeper, launcher, setup, error);
	keeper->spool = setup->output.spool;
	pty_deinit(&setup->pty);
	cleanup_close(&setup->orders);
	cleanup_close(&setup->steps);
	return started;
}

enum keeper_news keeper_read_news(struct keeper *keeper)
{
	struct keeper_message message;
	ssize_t size = recv(keeper->link, &message, sizeof(message), MSG_DONTWAIT);

	if (size > 0)
		return message.order_id == keeper->order_id ? message.kind : KEEPER_NO_NEWS;
	if (!size || errno != EAGAIN)
		close_and_forget(&keeper->link);
	return KEEPER_NO_NEWS;
}

void keeper_order(struct keeper *keeper, enum keeper_order order)
{
	enum keeper_news news = KEEPER_NO_NEWS;

	keeper->order = order;
	keeper->order_id = clock_now();
	if (keeper->link < 0)
		return;
	send(keeper->link, &(struct keeper_message){order, keeper->order_id}, sizeof(struct keeper_message),
	     MSG_NOSIGNAL);
	while (keeper->link >= 0 && news != KEEPER_DONE && news != KEEPER_DONE_AND_ENDING) {
		poll(&(struct pollfd){keeper->link, POLLIN, 0}, 1, -1);
		news = keeper_read_news(keeper);
	}
	if (news == KEEPER_DONE_AND_ENDING)
		waitpid(keeper->pid, NULL, 0);
}

void keeper_signal(const struct keeper *keeper, int number)
{
	if (keeper->pid)
		kill(keeper->pid, number);
}

void keeper_deinit(struct keeper *keeper)
{
	keeper_order(keeper, KEEPER_LEAVE);
	cleanup_close(&keeper->link);
	cleanup_close(&keeper->spool);
	*keeper = KEEPER_NONE;
}
