/* The terminal that a launched command has while the screen has the real one, and what the two must agree on. */
#pragma once

#include "base/error.h"

#include <sys/types.h>
#include <termios.h>

struct pty {
	int master, slave; /* each -1 once it is closed */
	int real;
	struct termios first_modes;
	bool real_changed;
	struct termios real_before, real_after;
};

enum real_modes {
	REAL_UNTOUCHED,
	REAL_LOSSLESS, /* Ctrl-C discards no output */
	REAL_PASSES_KEYS,
};

/* Has the modes and size of the controlling terminal. Call pty_deinit() whether or not it succeeds. */
bool pty_init(struct pty *pty, struct error *error);
void pty_deinit(struct pty *pty);

/* Starts a session with the stand-in as its terminal, so that /dev/tty leads there too. */
void pty_start_session(const struct pty *pty);
/* Takes the foreground from the command, as a shell does, so that the end of the session signals nobody. */
void pty_take_foreground(const struct pty *pty);
/* As the key for SIGINT, SIGQUIT or SIGTSTP does. */
void pty_signal_foreground(const struct pty *pty, int number);
void pty_follow_size(const struct pty *pty);
struct termios pty_modes(const struct pty *pty);
void pty_set_real_modes(struct pty *pty, enum real_modes wanted);
/* Gives the real terminal the modes that the command has left, as after `stty`. */
void pty_hand_over_modes(const struct pty *pty);
