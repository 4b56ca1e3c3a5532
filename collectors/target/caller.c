#include "collectors/target/caller.h"

#include "procfs/thread_stat.h"

#include <stdint.h>
#include <unistd.h>

/* Another program that the command has started, such as pkill, may well mean pftop itself. */
static bool is_command_or_fork(pid_t pid, pid_t command)
{
	struct thread_stat stat;

	while (pid != command && process_read_stat(pid, &stat) && stat.forked)
		pid = stat.parent;
	return pid == command;
}

bool caller_takes(const struct inheritance *inheritance, pid_t command, int number, pid_t sender,
		  const union sigval *value)
{
	struct thread_stat pftop;

	if (number == SIGCHLD || !sender || !command || !is_command_or_fork(sender, command))
		return false;
	/* The pid of a caller that has ended may be anyone's, and one outside the PID namespace is 0. */
	if (!inheritance->caller || !process_read_stat(inheritance->pftop, &pftop) ||
	    pftop.parent != inheritance->caller)
		return true;
	if (value)
		sigqueue(inheritance->caller, number, *value);
	else
		kill(inheritance->caller, number);
	return true;
}

int caller_open_signals(void)
{
	sigset_t all;

	sigfillset(&all);
	return signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool caller_sift_signals(int signals, const struct inheritance *inheritance, pid_t command,
			 struct signalfd_siginfo *caught)
{
	while (read(signals, caught, sizeof(*caught)) == sizeof(*caught)) {
		union sigval value = {.sival_ptr = (void *)(uintptr_t)caught->ssi_ptr};

		if (!caller_takes(inheritance, command, (int)caught->ssi_signo, (pid_t)caught->ssi_pid,
				  caught->ssi_code == SI_QUEUE ? &value : NULL))
			return true;
	}
	return false;
}
