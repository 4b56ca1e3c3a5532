#include "base/terminal_modes.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

int terminal_open_in_foreground(void)
{
	int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);

	if (tcgetpgrp(terminal) != getpgrp())
		close_and_forget(&terminal);
	return terminal;
}

bool terminal_is_withheld(void)
{
	AUTO_CLOSE int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);

	return terminal < 0 && errno == ENXIO && isatty(STDIN_FILENO);
}

static bool has_several_bytes(int terminal)
{
	int count = 0;

	return !ioctl(terminal, FIONREAD, &count) && count > 1;
}

bool terminal_has_type_ahead(void)
{
	AUTO_CLOSE int terminal = terminal_open_in_foreground();
	struct termios modes;

	if (tcgetattr(terminal, &modes))
		return false;
	/* A change of mode makes the kernel forget where lines end, so it is the last resort. */
	if (has_several_bytes(terminal))
		return true;
	struct termios by_keys = modes;

	by_keys.c_lflag &= ~ICANON;
	tcsetattr(terminal, TCSANOW, &by_keys);
	bool typed = has_several_bytes(terminal);
	tcsetattr(terminal, TCSANOW, &modes);
	return typed;
}

bool terminal_modes_equal(const struct termios *a, const struct termios *b)
{
	return a->c_iflag == b->c_iflag && a->c_oflag == b->c_oflag && a->c_lflag == b->c_lflag &&
	       !memcmp(a->c_cc, b->c_cc, sizeof(a->c_cc));
}

void terminal_modes_undo(int terminal, const struct termios *before, const struct termios *after)
{
	struct termios now;

	if (!tcgetattr(terminal, &now) && terminal_modes_equal(&now, after))
		tcsetattr(terminal, TCSANOW, before);
}
