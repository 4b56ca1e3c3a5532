/* Runs a command on a terminal of its own, and presses m there a few times a second until it ends. */
#include <poll.h>
#include <pty.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

#define MILLISECONDS_PER_PRESS 250

static long milliseconds(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

int main(int argc, char **argv)
{
	int terminal, status = 1;
	char screen[4096];

	if (argc < 2)
		return 2;
	if (!forkpty(&terminal, NULL, NULL, &(struct winsize){.ws_row = 24, .ws_col = 80}))
		_exit(execvp(argv[1], argv + 1));
	for (long pressed = milliseconds();;) {
		if (poll(&(struct pollfd){terminal, POLLIN, 0}, 1, 10) && read(terminal, screen, sizeof(screen)) <= 0)
			break;
		if (milliseconds() >= pressed + MILLISECONDS_PER_PRESS && write(terminal, "m", 1) == 1)
			pressed = milliseconds();
	}
	wait(&status);
	return status != 0;
}
