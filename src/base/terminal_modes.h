#pragma once

#include <stdbool.h>
#include <termios.h>

/* The controlling terminal; -1 if there is none, or if this job is in its background. */
int terminal_open_in_foreground(void);
/* Whether the input is a terminal, and yet there is no controlling one. */
bool terminal_is_withheld(void);
#define TERMINAL_WITHHELD "there is no controlling terminal, as under su -c or setsid; use su --pty or sudo"
/* Whether keys wait to be read, even in an unfinished line. A single one, such as a stray Enter, does not count. */
bool terminal_has_type_ahead(void);

bool terminal_modes_equal(const struct termios *a, const struct termios *b);
/* Puts `before` back, unless someone else, such as a shell, has set the modes since they became `after`. */
void terminal_modes_undo(int terminal, const struct termios *before, const struct termios *after);
