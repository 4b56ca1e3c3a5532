/*
 * The speed of a thread whose windows a system call ends within microseconds. The cost of the stops then hides each
 * window's time, but windows with more instructions still take longer than those with fewer.
 */
#pragma once

#include "collectors/replay/x86_64/tactics.h"

#define SHORT_WINDOW_MEMORY 120

/* Zeroed is empty. */
struct short_windows {
	struct stretch latest[SHORT_WINDOW_MEMORY];
	unsigned count;
};

/* The seconds include the stops. */
void short_windows_add(struct short_windows *windows, struct stretch window);
/* The time of this many instructions. The doubt is infinite while the windows do not show it. */
struct duration short_windows_time(const struct short_windows *windows, double instructions);
