/* A process that gives the terminal back if pftop is killed while the screen is open. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>
#include <termios.h>

struct terminal_guard {
	pid_t pid; /* 0 if there is none */
	int link;
};

/*
 * It holds a copy of each of pftop's descriptors, so whoever waits for those to close finds the terminal restored.
 * `leave` is what to write to leave the screen.
 */
struct terminal_guard terminal_guard_start(int terminal, const struct termios *shell_modes,
					   const struct termios *screen_modes, const char *leave);
void terminal_guard_end(struct terminal_guard *guard);
