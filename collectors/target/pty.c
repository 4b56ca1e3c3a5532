#include "collectors/target/pty.h"

#include "base/memory.h"
#include "base/terminal_modes.h"
#include "collectors/target/inherited.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <unistd.h>

bool pty_init(struct pty *pty, struct error *error)
{
	const int flags = O_RDWR | O_NOCTTY | O_CLOEXEC;

	*pty = (struct pty){
		.real = open("/dev/tty", flags | O_NONBLOCK), .master = posix_openpt(flags | O_NONBLOCK), .slave = -1};
	if (pty->real >= 0 && pty->master >= 0 && !unlockpt(pty->master))
		pty->slave = ioctl(pty->master, TIOCGPTPEER, O_RDWR | O_NOCTTY);
	if (pty->slave < 0 || tcgetattr(pty->real, &pty->first_modes))
		return fail(error, STATUS_FAILURE, "cannot make a terminal for the command: %m; use -b");
	/* Only now, as that ioctl would leave the flag for the command to see. */
	fcntl(pty->slave, F_SETFD, FD_CLOEXEC);
	tcsetattr(pty->slave, TCSANOW, &pty->first_modes);
	pty->first_modes = pty_modes(pty);
	pty_follow_size(pty);
	return true;
}

void pty_deinit(struct pty *pty)
{
	pty_set_real_modes(pty, REAL_UNTOUCHED);
	close_and_forget(&pty->master);
	close_and_forget(&pty->slave);
	close_and_forget(&pty->real);
}

void pty_start_session(const struct pty *pty)
{
	inherited_replace_terminal(pty->slave);
	setsid();
	ioctl(pty->slave, TIOCSCTTY, 0);
}

void pty_take_foreground(const struct pty *pty)
{
	tcsetpgrp(pty->master, getpgrp());
}

void pty_signal_foreground(const struct pty *pty, int number)
{
	pid_t group = tcgetpgrp(pty->master);

	/* A sandbox may lack the ioctl. */
	if (ioctl(pty->master, TIOCSIG, number) && group > 0)
		kill(-group, number);
}

void pty_follow_size(const struct pty *pty)
{
	struct winsize size;

	if (!ioctl(pty->real, TIOCGWINSZ, &size))
		ioctl(pty->master, TIOCSWINSZ, &size);
}

struct termios pty_modes(const struct pty *pty)
{
	struct termios modes = {0};

	tcgetattr(pty->master, &modes);
	return modes;
}

/* The stand-in echoes and edits. The keys for signals stay with the real terminal, as they are for the whole job. */
static void make_transparent(struct termios *modes, const struct termios *commands)
{
	modes->c_iflag &= ~(ICRNL | INLCR | IGNCR | ISTRIP | IXON);
	modes->c_oflag = commands->c_oflag;
	modes->c_lflag &= ~(ICANON | ECHO | ECHONL | IEXTEN | ISIG);
	modes->c_lflag |= commands->c_lflag & ISIG;
	modes->c_cc[VINTR] = commands->c_cc[VINTR];
	modes->c_cc[VQUIT] = commands->c_cc[VQUIT];
	modes->c_cc[VSUSP] = commands->c_cc[VSUSP];
	modes->c_cc[VMIN] = 1;
	modes->c_cc[VTIME] = 0;
}

void pty_set_real_modes(struct pty *pty, enum real_modes wanted)
{
	if (wanted == REAL_UNTOUCHED) {
		if (pty->real_changed)
			terminal_modes_undo(pty->real, &pty->real_before, &pty->real_after);
		pty->real_changed = false;
		return;
	}
	if (!pty->real_changed && tcgetattr(pty->real, &pty->real_before))
		return;

	struct termios modes = pty->real_before, commands = pty_modes(pty);
	modes.c_lflag |= NOFLSH;
	if (wanted == REAL_PASSES_KEYS)
		make_transparent(&modes, &commands);
	if (!pty->real_changed || !terminal_modes_equal(&modes, &pty->real_after))
		tcsetattr(pty->real, TCSANOW, &modes);
	pty->real_after = modes;
	pty->real_changed = true;
}

void pty_hand_over_modes(const struct pty *pty)
{
	struct termios modes = pty_modes(pty);

	if (pty->master >= 0 && !terminal_modes_equal(&modes, &pty->first_modes))
		tcsetattr(pty->real, TCSANOW, &modes);
}
