#include "collectors/target/launcher.h"

#include "base/memory.h"
#include "runtime/shared/message.h"

#include <sys/socket.h>

struct reply {
	bool succeeded;
	struct launch launch;
	struct error error;
};

static bool take_here(struct launcher *launcher, enum launch_step step, struct error *error)
{
	struct launch *launch = &launcher->launch;

	switch (step) {
	case LAUNCH_FORK:
		return launch_init(launch, launcher->command, launcher->inheritance, launcher->setup, error);
	case LAUNCH_RELEASE:
		return launch_release(launch, error);
	case LAUNCH_LOOK:
		launch_look(launch);
		break;
	case LAUNCH_REAP:
		launch_reap(launch);
		break;
	case LAUNCH_CANCEL:
		launch_deinit(launch);
		break;
	}
	return true;
}

/* A descriptor that comes with the reply is the helper's socket. */
static bool exchange(struct launcher *launcher, int link, enum launch_step step, struct reply *reply)
{
	int descriptor = -1;

	pthread_mutex_lock(&launcher->asking);
	bool answered = send(link, &step, sizeof(step), MSG_NOSIGNAL) > 0 &&
			message_receive(link, reply, sizeof(*reply), &descriptor, 0) == sizeof(*reply);
	pthread_mutex_unlock(&launcher->asking);
	if (descriptor >= 0)
		launcher->helper = descriptor;
	return answered;
}

static bool take_reply(struct launcher *launcher, const struct reply *reply, struct error *error)
{
	launcher->launch = reply->launch;
	*error = reply->error;
	return reply->succeeded;
}

static bool ask_parent(struct launcher *launcher, enum launch_step step, struct error *error)
{
	struct reply reply;

	if (exchange(launcher, launcher->parent, step, &reply))
		return take_reply(launcher, &reply, error);
	/* The command's terminal has gone with its parent, and hung up on it. */
	launcher->launch = (struct launch){.gate = -1, .exited = true, .wait_status = SIGHUP};
	return fail(error, STATUS_FAILURE, "the process that keeps the command's terminal was killed; use -b");
}

static void dismiss_helper(struct launcher *launcher)
{
	if (launcher->helper >= 0)
		shutdown(launcher->helper, SHUT_WR);
	close_and_forget(&launcher->helper);
}

/* Where there is no room for a lineage, the command still runs. */
static bool fork_in_lineage(struct launcher *launcher, struct error *error)
{
	struct reply reply;

	if (lineage_start(launcher) && exchange(launcher, launcher->lineage.link, LAUNCH_LOOK, &reply)) {
		launcher->lineage.parent = reply.launch.adopter;
		return take_reply(launcher, &reply, error);
	}
	dismiss_helper(launcher);
	lineage_end(&launcher->lineage);
	return take_here(launcher, LAUNCH_FORK, error);
}

static bool ask_lineage(struct launcher *launcher, enum launch_step step, struct error *error)
{
	struct reply reply;

	if (exchange(launcher, launcher->lineage.link, step, &reply))
		return take_reply(launcher, &reply, error);
	/* The command's parent was killed, and its gate has gone with it. */
	launcher->launch.gate = -1;
	if (step == LAUNCH_REAP)
		lineage_outlive(&launcher->lineage);
	return take_here(launcher, step, error);
}

static bool take_anywhere(struct launcher *launcher, enum launch_step step, struct error *error)
{
	if (launcher->parent >= 0)
		return ask_parent(launcher, step, error);
	if (launcher->lineage_kind != LINEAGE_NONE && step == LAUNCH_FORK)
		return fork_in_lineage(launcher, error);
	return launcher->lineage.link >= 0 ? ask_lineage(launcher, step, error) : take_here(launcher, step, error);
}

bool launcher_take(struct launcher *launcher, enum launch_step step, struct error *error)
{
	if (step == LAUNCH_REAP || step == LAUNCH_CANCEL)
		dismiss_helper(launcher);
	bool succeeded = take_anywhere(launcher, step, error);
	if (!launcher->launch.pid && launcher->lineage.link >= 0)
		lineage_end(&launcher->lineage);
	if (launcher->launch.pid && step == LAUNCH_FORK)
		job_control_begin_run(&launcher->job, launcher->launch.pid);
	else if (!launcher->launch.pid && launcher->job.command)
		launcher->launch.key_signal = job_control_end_run(&launcher->job);
	launcher->last_pid = launcher->launch.pid ?: launcher->last_pid;
	if (step == LAUNCH_FORK && ++launcher->forks == launcher->runs)
		inherited_release(launcher->spared);
	return succeeded;
}

void launcher_do(struct launcher *launcher, enum launch_step step)
{
	launcher_take(launcher, step, &(struct error){0});
}

bool launcher_has_exited(struct launcher *launcher)
{
	launcher_do(launcher, LAUNCH_LOOK);
	return launcher->launch.exited;
}

bool launcher_final_usage(void *context, pid_t pid, struct rusage *usage)
{
	struct launcher *launcher = context;
	int link = launcher->parent >= 0 ? launcher->parent : launcher->lineage.link;
	struct reply reply = {.launch.pid = pid};

	if (link < 0)
		launch_look(&reply.launch);
	else if (!exchange(launcher, link, LAUNCH_LOOK, &reply))
		return false;
	*usage = reply.launch.usage;
	return reply.launch.exited && reply.launch.pid == pid;
}

bool launcher_serve(struct launcher *launcher, int client)
{
	struct reply reply = {0};
	enum launch_step step;

	if (recv(client, &step, sizeof(step), 0) != sizeof(step))
		return false;
	reply.succeeded = launcher_take(launcher, step, &reply.error);
	reply.launch = launcher->launch;
	message_send(client, &reply, sizeof(reply), launcher->helper, 0);
	close_and_forget(&launcher->helper);
	return true;
}
