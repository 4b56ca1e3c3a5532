#include "signals.h"

#include "base/memory.h"

#include <sys/signalfd.h>
#include <unistd.h>

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

int signals_open(struct inheritance *inheritance)
{
	static const int handled[] = {SIGINT,  SIGTERM, SIGHUP,	 SIGQUIT,  SIGUSR1,
				      SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH, SIGCHLD};
	sigset_t wanted;

	/* If it were ignored, the kernel would throw away the command's exit status. */
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->on_child);
	sigemptyset(&wanted);
	/* One that nohup or a shell has set to be ignored stays so. */
	for (size_t i = 0; i < COUNT_OF(handled); i++)
		if (!is_ignored(handled[i]))
			sigaddset(&wanted, handled[i]);

	/* A closed pipe or a limit on file size should fail one write, not end pftop. */
	sigset_t blocked = wanted;
	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &inheritance->signal_mask);
	return signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
}

bool signals_next(int descriptor, struct caught_signal *caught)
{
	struct signalfd_siginfo info;

	if (read(descriptor, &info, sizeof(info)) != sizeof(info))
		return false;
	/* When pftop leads the session, a hang-up is sent to it alone. */
	bool to_leader_only = info.ssi_signo == SIGHUP && getsid(0) == getpid();
	*caught = (struct caught_signal){(int)info.ssi_signo, info.ssi_code == SI_KERNEL && !to_leader_only};
	return true;
}

void signals_suspend(void)
{
	sigset_t stop;

	sigemptyset(&stop);
	sigaddset(&stop, SIGTSTP);
	raise(SIGTSTP);
	pthread_sigmask(SIG_UNBLOCK, &stop, NULL);
	pthread_sigmask(SIG_BLOCK, &stop, NULL);
}
