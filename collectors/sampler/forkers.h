/*
 * The kernel switches from a thread to its child by swapping their inherited events. The parent then goes on with the
 * child's new timers, so one that keeps starting children is always sampled at the same moments after a start. An event
 * that is not inherited prevents the swap. Threads that wake each other need it, so others get no such event.
 */
#pragma once

#include "collectors/tasks/tasks.h"

/* The map is by tid. Zeroed is empty. */
void forkers_note_fork(struct map *forkers, pid_t parent, pid_t child);
/* After each scan. */
void forkers_update(struct map *forkers, const struct tasks *tasks);
void forkers_deinit(struct map *forkers);
