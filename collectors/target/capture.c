#include "collectors/target/capture.h"

#include "base/file.h"
#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <termios.h>
#include <unistd.h>

/* Enough to empty a terminal's buffer, and few enough that a command that never stops writing holds up no key. */
#define READS_PER_PUMP 32

static void close_slot(int *descriptor)
{
	cleanup_close(descriptor);
	*descriptor = -1;
}

static bool open_stand_in(struct capture *capture)
{
	struct termios modes;
	struct winsize size;

	capture->master = posix_openpt(O_RDWR | O_NOCTTY | O_CLOEXEC | O_NONBLOCK);
	if (capture->master < 0 || unlockpt(capture->master))
		return false;
	capture->slave = ioctl(capture->master, TIOCGPTPEER, O_RDWR | O_NOCTTY | O_CLOEXEC);
	if (capture->slave < 0 || tcgetattr(capture->slave, &modes))
		return false;
	/* The real terminal does both when the bytes reach it. */
	modes.c_oflag &= ~OPOST;
	modes.c_lflag &= ~ECHO;
	if (!ioctl(capture->terminal, TIOCGWINSZ, &size))
		ioctl(capture->slave, TIOCSWINSZ, &size);
	return !tcsetattr(capture->slave, TCSANOW, &modes);
}

bool capture_init(struct capture *capture, struct error *error)
{
	const char *directory = getenv("TMPDIR");

	*capture = CAPTURE_NONE;
	for (int stream = STDIN_FILENO; stream <= STDERR_FILENO; stream++)
		if (isatty(stream))
			capture->terminal = stream;
	if (capture->terminal < 0)
		return true;
	if (!open_stand_in(capture))
		return fail(error, STATUS_FAILURE, "cannot make a terminal for the command's output: %m; use -b");

	AUTO_FREE char *path = string_format("%s/pftop-XXXXXX", directory && *directory ? directory : P_tmpdir);
	capture->spool = mkostemp(path, O_CLOEXEC);
	if (capture->spool < 0)
		return fail(error, STATUS_FAILURE, "cannot keep the command's output in %s: %m; set TMPDIR, or use -b",
			    path);
	unlink(path);
	return true;
}

void capture_close_slave(struct capture *capture)
{
	close_slot(&capture->slave);
}

static bool spool(struct capture *capture, size_t size)
{
	off_t end = lseek(capture->spool, 0, SEEK_CUR);

	if (write_all(capture->spool, capture->unspooled, size))
		return true;
	capture->unspooled_size = ftruncate(capture->spool, end) ? 0 : size;
	return false;
}

bool capture_pump(struct capture *capture)
{
	for (int i = 0; i < READS_PER_PUMP && capture->master >= 0 && !capture->unspooled_size; i++) {
		ssize_t size = read(capture->master, capture->unspooled, sizeof(capture->unspooled));

		if (size < 0 && errno == EAGAIN)
			break;
		if (size <= 0)
			close_slot(&capture->master);
		else if (capture->spool < 0)
			write_all(capture->terminal, capture->unspooled, size);
		else if (!spool(capture, size))
			return false;
	}
	return !capture->unspooled_size;
}

void capture_print_spool(struct capture *capture)
{
	char bytes[sizeof(capture->unspooled)];
	ssize_t size;

	if (capture->spool < 0)
		return;
	for (off_t at = 0; (size = pread(capture->spool, bytes, sizeof(bytes), at)) > 0; at += size)
		if (!write_all(capture->terminal, bytes, size))
			break;
	write_all(capture->terminal, capture->unspooled, capture->unspooled_size);
	capture->unspooled_size = 0;
	close_slot(&capture->spool);
	capture_pump(capture);
}

bool capture_forward_input(struct capture *capture)
{
	char line[4096] = {CEOF};
	ssize_t size = read(STDIN_FILENO, line, sizeof(line));

	return size >= 0 && write_all(capture->master, line, size ? size : 1) && isatty(STDIN_FILENO);
}

__attribute__((noreturn)) static void read_until_closed(struct capture *capture)
{
	sigset_t terminate;

	/* It must not hold open a pipe whose reader waits for pftop to end. */
	dup2(capture->terminal, STDOUT_FILENO);
	dup2(capture->master, STDIN_FILENO);
	closefrom(STDERR_FILENO);
	capture->terminal = STDOUT_FILENO;
	capture->master = STDIN_FILENO;
	setsid();
	sigemptyset(&terminate);
	sigaddset(&terminate, SIGTERM);
	sigprocmask(SIG_UNBLOCK, &terminate, NULL);
	while (capture->master >= 0 && poll(&(struct pollfd){capture->master, POLLIN, 0}, 1, -1) >= 0)
		capture_pump(capture);
	_exit(0);
}

void capture_deinit(struct capture *capture)
{
	capture_close_slave(capture);
	capture_print_spool(capture);
	capture_pump(capture);
	if (capture->master >= 0 && !fork())
		read_until_closed(capture);
	close_slot(&capture->master);
}
