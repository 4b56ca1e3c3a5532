/*
 * The time of windows that a system call ends. The cost of the stops can hide each one's own, but those with more
 * instructions take longer than those with fewer, which shows both the speed and that cost.
 */
#pragma once

#include "collectors/replay/x86_64/stretch.h"

#define SHORT_WINDOW_MEMORY 480

/* Zeroed is empty. */
struct short_windows {
	struct stretch latest[SHORT_WINDOW_MEMORY];
	unsigned count;
};

/* The seconds include the stops. */
void short_windows_add(struct short_windows *windows, struct stretch window);
/* The window's time without them. The doubt is infinite while the windows do not show it. */
struct duration short_windows_time(const struct short_windows *windows, struct stretch window, double usual_stops);
/* The median time, with stops, of those that had about so many instructions. 0 until there are a few. */
double short_windows_usual_seconds(const struct short_windows *windows, double instructions);
