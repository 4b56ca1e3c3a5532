#include "base/terminal_modes.h"

#include "base/memory.h"

#include <fcntl.h>
#include <string.h>
#include <unistd.h>

int terminal_open_in_foreground(void)
{
	int terminal = open("/dev/tty", O_RDWR | O_CLOEXEC);

	if (tcgetpgrp(terminal) != getpgrp())
		close_and_forget(&terminal);
	return terminal;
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
