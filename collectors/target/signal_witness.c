#include "collectors/target/signal_witness.h"

#include "base/clock.h"
#include "base/memory.h"
#include "collectors/target/inherited.h"

#include <errno.h>
#include <poll.h>
#include <signal.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

/*
 * The kernel signals a group's newest member first, so there the witness already knows. A service manager or pkill goes
 * from one process to the next.
 */
#define ONE_BY_ONE_SECONDS 0.03

#define WAKE_MILLISECONDS 10

struct question {
	int number; /* 0 to name a ward */
	pid_t pid;
};

void witness_become(const char *name, char **command)
{
	char *own_words = program_invocation_name;
	size_t size = command[0] - own_words - 1;
	sigset_t all;

	sigfillset(&all);
	sigprocmask(SIG_SETMASK, &all, NULL);
	prctl(PR_SET_NAME, name);
	memset(own_words, ' ', size);
	memcpy(own_words, name, strnlen(name, size));
}

static bool has_seen(int number, pid_t sender)
{
	bool ends_jobs = sender && (number == SIGTERM || number == SIGINT || number == SIGHUP || number == SIGQUIT);
	const struct timespec patience = timespec_from_seconds(ends_jobs ? ONE_BY_ONE_SECONDS : 0);
	sigset_t asked;

	sigemptyset(&asked);
	sigaddset(&asked, number);
	for (siginfo_t signal_info; sigtimedwait(&asked, &signal_info, &patience) > 0;)
		if (signal_info.si_pid == sender)
			return true;
	return false;
}

bool witness_answer(int link, pid_t *ward)
{
	struct question question;

	if (recv(link, &question, sizeof(question), 0) != sizeof(question))
		return false;
	bool seen = question.number && has_seen(question.number, question.pid);

	if (!question.number)
		*ward = question.pid;
	send(link, &seen, sizeof(seen), MSG_NOSIGNAL);
	return true;
}

bool witness_fork(struct witness *witness, const char *name, char **command)
{
	int ends[2];

	*witness = WITNESS_NONE;
	if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, ends))
		return false;
	pid_t pid = fork();
	if (!pid) {
		close(ends[0]);
		witness_become(name, command);
		inherited_release_all();
		send(ends[1], "", 1, MSG_NOSIGNAL);
		witness->link = ends[1];
		return true;
	}
	close(ends[1]);
	/* Until it has its own name, `pkill pftop` would look like a signal to the whole group. */
	if (recv(ends[0], &(char){0}, 1, 0) == 1)
		*witness = (struct witness){pid, ends[0]};
	else
		close(ends[0]);
	return false;
}

void witness_end(struct witness *witness)
{
	if (witness->pid && !kill(witness->pid, SIGKILL))
		waitpid(witness->pid, NULL, 0);
	cleanup_close(&witness->link);
	*witness = WITNESS_NONE;
}

static bool ask(struct witness witness, struct question question)
{
	bool seen = false;

	if (send(witness.link, &question, sizeof(question), MSG_NOSIGNAL) <= 0)
		return false;
	while (!poll(&(struct pollfd){witness.link, POLLIN, 0}, 1, WAKE_MILLISECONDS)) {
		siginfo_t child = {0};

		if (!waitid(P_PID, witness.pid, &child, WSTOPPED | WNOHANG | WNOWAIT) && child.si_pid)
			kill(witness.pid, SIGCONT);
	}
	return recv(witness.link, &seen, sizeof(seen), 0) > 0 && seen;
}

bool witness_saw(struct witness witness, int number, pid_t sender)
{
	return ask(witness, (struct question){number, sender});
}

void witness_entrust(struct witness witness, pid_t ward)
{
	ask(witness, (struct question){.pid = ward});
}
