#include "commands/signals.h"

#include "base/memory.h"

#include <stdio.h>
#include <sys/signalfd.h>
#include <unistd.h>

/* A relayed signal travels as the value of this one. */
#define RELAY_SIGNAL SIGRTMAX
enum {
	RELAYED_NUMBER = 0xff,
	RELAYED_FROM_TERMINAL = 0x100,
	RELAYED_MARK = 0x70660000,
	RELAYED_MARK_BITS = 0x7fff0000
};

static bool is_ignored(int number)
{
	struct sigaction action;

	return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

/* If it were ignored, the kernel would throw away the command's exit status. */
static void expect_children(struct inheritance *inheritance)
{
	sigaction(SIGCHLD, &(struct sigaction){.sa_handler = SIG_DFL}, &inheritance->on_child);
}

static int open_for(const sigset_t *wanted, struct inheritance *inheritance)
{
	/* A closed pipe or a limit on file size should fail one write, not end pftop. */
	sigset_t blocked = *wanted;

	sigaddset(&blocked, SIGPIPE);
	sigaddset(&blocked, SIGXFSZ);
	sigprocmask(SIG_BLOCK, &blocked, &inheritance->signal_mask);
	return signalfd(-1, wanted, SFD_CLOEXEC | SFD_NONBLOCK);
}

int signals_open(struct inheritance *inheritance)
{
	static const int handled[] = {SIGINT,  SIGTERM, SIGHUP,	 SIGQUIT,  SIGUSR1,
				      SIGUSR2, SIGTSTP, SIGCONT, SIGWINCH, SIGCHLD};
	sigset_t wanted;

	expect_children(inheritance);
	sigemptyset(&wanted);
	/* One that nohup or a shell has set to be ignored stays so. */
	for (size_t i = 0; i < COUNT_OF(handled); i++)
		if (!is_ignored(handled[i]))
			sigaddset(&wanted, handled[i]);
	return open_for(&wanted, inheritance);
}

/* The kernel keeps a blocked signal even if it is ignored. */
int signals_open_all(struct inheritance *inheritance)
{
	static const int own[] = {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGTRAP, SIGSYS};
	sigset_t wanted;

	expect_children(inheritance);
	sigfillset(&wanted);
	for (size_t i = 0; i < COUNT_OF(own); i++)
		sigdelset(&wanted, own[i]);
	return open_for(&wanted, inheritance);
}

static bool concerns_only_pftop(const struct signalfd_siginfo *info)
{
	if (info->ssi_signo == SIGPIPE || info->ssi_signo == SIGXFSZ)
		return (pid_t)info->ssi_pid == getpid();
	return info->ssi_signo == SIGXCPU && info->ssi_code == SI_KERNEL;
}

static bool is_from_terminal(const struct signalfd_siginfo *info)
{
	int number = (int)info->ssi_signo;

	/* When pftop leads the session, a hang-up is sent to it alone. */
	return info->ssi_code == SI_KERNEL && (number == SIGINT || number == SIGQUIT || number == SIGTSTP ||
					       number == SIGWINCH || (number == SIGHUP && getsid(0) != getpid()));
}

bool signals_next(int descriptor, struct caught_signal *caught)
{
	struct signalfd_siginfo info;

	do
		if (read(descriptor, &info, sizeof(info)) != sizeof(info))
			return false;
	while (concerns_only_pftop(&info));
	*caught = (struct caught_signal){.number = (int)info.ssi_signo,
					 .sender = (pid_t)info.ssi_pid,
					 .from_terminal = is_from_terminal(&info),
					 .queued = info.ssi_code == SI_QUEUE,
					 .value.sival_ptr = (void *)(uintptr_t)info.ssi_ptr};
	if (caught->number == RELAY_SIGNAL && caught->queued && (info.ssi_int & RELAYED_MARK_BITS) == RELAYED_MARK)
		*caught = (struct caught_signal){.number = info.ssi_int & RELAYED_NUMBER,
						 .from_terminal = info.ssi_int & RELAYED_FROM_TERMINAL};
	caught->ignored = is_ignored(caught->number);
	return true;
}

static sigset_t set_of(int number)
{
	sigset_t set;

	sigemptyset(&set);
	sigaddset(&set, number);
	return set;
}

bool signals_discard(int number)
{
	sigset_t set = set_of(number);

	return number < SIGRTMIN && sigtimedwait(&set, NULL, &(struct timespec){0}) > 0;
}

void signals_relay(pid_t child, struct caught_signal caught)
{
	int value = RELAYED_MARK | caught.number | (caught.from_terminal ? RELAYED_FROM_TERMINAL : 0);

	sigqueue(child, RELAY_SIGNAL, (union sigval){.sival_int = value});
}

int signals_reopen_for_relayed(int descriptor)
{
	sigset_t wanted = set_of(RELAY_SIGNAL);

	close(descriptor);
	sigaddset(&wanted, SIGCHLD);
	return signalfd(-1, &wanted, SFD_CLOEXEC | SFD_NONBLOCK);
}

static bool stop_by(pid_t recipient, int number)
{
	sigset_t stop = set_of(number), before;
	sighandler_t action = signal(number, SIG_DFL);

	kill(recipient, number);
	pthread_sigmask(SIG_UNBLOCK, &stop, &before);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (action == SIG_IGN)
		signal(number, SIG_IGN);
	return signals_continue_waits();
}

bool signals_suspend(int number)
{
	return stop_by(getpid(), number);
}

bool signals_suspend_group(void)
{
	return stop_by(0, SIGTSTP);
}

bool signals_continue_waits(void)
{
	sigset_t pending;

	return !sigpending(&pending) && sigismember(&pending, SIGCONT);
}

void signals_die_of(int number)
{
	sigset_t fatal = set_of(number);

	fflush(NULL);
	raise(number);
	pthread_sigmask(SIG_UNBLOCK, &fatal, NULL);
}
