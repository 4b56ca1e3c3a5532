/*
 * A thread's speed when nothing disturbs it. After a long pause it runs on cold caches, so a window's own time can
 * be too long. But many programs keep a word that only grows, such as a position in their input. Windows show how many
 * instructions go to one step of it, and its growth between them shows how fast the thread really goes.
 */
#pragma once

#include "collectors/replay/x86_64/snapshot.h"
#include "collectors/replay/x86_64/stretch.h"

/* Zeroed is empty; map_clear() of the words releases it. */
struct odometer {
	struct map words;
	unsigned windows;
	double own_speeds, window_speeds; /* sums that fade */
};

struct odometer_window {
	double user_seconds; /* that the thread had used when the window began */
	double instructions;
	double seconds; /* as timed, cold */
};

struct odometer_speed {
	double instructions_per_second; /* since the window before; 0 if no word can be trusted yet */
	double doubt;			/* relative */
};

/* For a verified window. `copies` is its snapshot's; only pages copied at both stops are of use. */
struct odometer_speed odometer_read(struct odometer *odometer, const struct odometer_window *window,
				    const struct map *copies);
/*
 * Corrects a window's time by as much as recent ones were too slow, weighing the two by how sure each is. The speed
 * itself is a mean over many functions, so a window in a slow one must not simply take it.
 */
struct duration odometer_correct(struct odometer *odometer, struct odometer_speed speed, double instructions,
				 struct duration duration);
