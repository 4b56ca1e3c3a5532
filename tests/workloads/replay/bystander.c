/*
 * One thread computes while another waits, and signals keep coming. Prints how often the wait was broken.
 * Usage: bystander WAIT SIGNAL SECONDS
 *   WAIT     epoll, sleep, write, lock, sigwait, sigwaitinfo, or blocked (epoll with every signal blocked)
 *   SIGNAL   ignored or caught, for a main thread that computes; child, for another thread whose children end in turn
 */
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define CHILDREN 100

static const char *wait_kind, *signal_kind;
static double seconds;
static _Atomic long broken;
static _Atomic int is_waiting, *is_unanswered;

static void acknowledge(int number)
{
	(void)number;
	*is_unanswered = 0;
}

static void *wait_for_good(void *argument)
{
	static char bytes[1 << 18];
	pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	int poller = epoll_create1(0), ends[2];
	sigset_t all, none;

	sigfillset(&all);
	sigemptyset(&none);
	if (!strcmp(wait_kind, "blocked"))
		pthread_sigmask(SIG_BLOCK, &all, NULL);
	if (pipe(ends))
		exit(1);
	for (is_waiting = 1;; broken++)
		if (!strcmp(wait_kind, "sleep"))
			sleep(1000);
		else if (!strcmp(wait_kind, "write"))
			bytes[0] = (char)write(ends[1], bytes, sizeof(bytes));
		else if (!strcmp(wait_kind, "lock"))
			while (!pthread_mutex_lock(&lock))
				continue;
		else if (!strcmp(wait_kind, "sigwait"))
			sigwait(&none, &(int){0});
		else if (!strcmp(wait_kind, "sigwaitinfo"))
			sigwaitinfo(&none, &(siginfo_t){0});
		else
			epoll_wait(poller, &(struct epoll_event){0}, 1, -1);
	return argument;
}

/* One that came while the last was pending for a thread with no CPU would go to the other, with no help from pftop. */
static void start_sender(void)
{
	pid_t parent = getpid();

	if (fork())
		return;
	for (; getppid() == parent; usleep(500)) {
		if (*is_unanswered)
			continue;
		*is_unanswered = !strcmp(signal_kind, "caught");
		kill(parent, SIGWINCH);
	}
	_exit(0);
}

static void start_children(void)
{
	for (int i = 0; i < CHILDREN; i++)
		if (!fork())
			_exit(usleep((useconds_t)(1e6 * seconds * i / CHILDREN)));
}

static void *compute(void *argument)
{
	while (!is_waiting)
		continue;
	if (strcmp(signal_kind, "child") != 0)
		start_sender();
	else
		start_children();
	prctl(PR_SET_NAME, "computing");
	while (clock() < seconds * CLOCKS_PER_SEC)
		for (volatile int i = 0; i < 5000000; i++)
			continue;
	printf("%ld\n", broken);
	exit(0);
	return argument;
}

int main(int argc, char **argv)
{
	pthread_t thread;

	if (argc != 4)
		return 2;
	wait_kind = argv[1];
	signal_kind = argv[2];
	seconds = strtod(argv[3], NULL);
	is_unanswered = mmap(NULL, sizeof(*is_unanswered), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	/* If the handler blocked it, the next could come before that returns, and go to the other thread. */
	if (!strcmp(signal_kind, "caught"))
		sigaction(SIGWINCH, &(struct sigaction){.sa_handler = acknowledge, .sa_flags = SA_RESTART | SA_NODEFER},
			  NULL);
	int main_waits = !strcmp(signal_kind, "child");
	if (pthread_create(&thread, NULL, main_waits ? compute : wait_for_good, NULL))
		return 1;
	(main_waits ? wait_for_good : compute)(NULL);
}
