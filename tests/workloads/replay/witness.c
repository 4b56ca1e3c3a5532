/*
 * Computes, polls, fills a pipe and signals itself, and counts whatever a tracer could have disturbed.
 * Usage: witness default|handled|blocked|blocked-threaded SECONDS. It also ends when a pipe on stdin closes.
 */
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#include <pthread.h>

#define WRITE_SIZE (1 << 18)

static volatile long received[NSIG];
static long sent[NSIG], interrupted, short_writes, rounds;
static char bytes[WRITE_SIZE];

static void count_signal(int number)
{
	received[number]++;
}

static void *do_nothing(void *argument)
{
	return argument;
}

static void treat_signals(const char *how)
{
	sigset_t all;
	pthread_t thread;

	for (int number = 1; strcmp(how, "default") != 0 && number < NSIG; number++)
		sigaction(number, &(struct sigaction){.sa_handler = count_signal}, NULL);
	if (!strstr(how, "blocked"))
		return;
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, NULL);
	/* glibc installs its own handlers with the first thread. */
	if (strstr(how, "threaded") && (pthread_create(&thread, NULL, do_nothing, NULL) || pthread_join(thread, NULL)))
		exit(1);
}

static int start_reader(void)
{
	int ends[2];

	if (pipe(ends))
		exit(1);
	if (!fork()) {
		close(ends[1]);
		while (read(ends[0], bytes, sizeof(bytes)) > 0)
			continue;
		_exit(0);
	}
	close(ends[0]);
	return ends[1];
}

static void compute(void)
{
	volatile unsigned long state = 1;

	for (long i = random() % 400000; i; i--)
		state = state * 6364136223846793005 + 1;
}

static void make_a_call(int poller, int pipe_end, bool signal_self)
{
	static const int own_signals[] = {SIGWINCH, SIGURG, SIGUSR1, SIGCHLD, 40};
	struct epoll_event event;

	if (rounds % 3 == 0) {
		interrupted += epoll_wait(poller, &event, 1, rounds % 12 == 0) < 0 && errno == EINTR;
		interrupted += nanosleep(&(struct timespec){.tv_nsec = 1000}, NULL) < 0;
	} else if (rounds % 3 == 1) {
		short_writes += write(pipe_end, bytes, sizeof(bytes)) != sizeof(bytes);
	} else if (signal_self) {
		int number = own_signals[random() % (sizeof(own_signals) / sizeof(*own_signals))];

		sent[number]++;
		raise(number);
	}
}

static bool input_has_closed(void)
{
	struct stat input;
	char byte;

	return !fstat(STDIN_FILENO, &input) && S_ISFIFO(input.st_mode) && !read(STDIN_FILENO, &byte, 1);
}

int main(int argc, char **argv)
{
	if (argc != 3)
		return 2;
	int pipe_end = start_reader(), poller = epoll_create1(0);
	long wrong_signals = 0;
	sigset_t pending;

	fcntl(STDIN_FILENO, F_SETFL, O_NONBLOCK);
	treat_signals(argv[1]);
	for (; rounds % 64 || (clock() < strtod(argv[2], NULL) * CLOCKS_PER_SEC && !input_has_closed()); rounds++) {
		compute();
		make_a_call(poller, pipe_end, !strcmp(argv[1], "handled"));
	}
	sigpending(&pending);
	for (int number = 1; number < NSIG; number++)
		wrong_signals += labs(received[number] - sent[number]) + (sigismember(&pending, number) == 1);
	printf("{\"interrupted\": %ld, \"short_writes\": %ld, \"wrong_signals\": %ld}\n", interrupted, short_writes,
	       wrong_signals);
	return 0;
}
