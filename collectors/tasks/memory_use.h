/*
 * The memory of several processes, with shared pages counted once. The kernel's exact figure, in smaps, walks the page
 * tables under a lock that the target needs for mmap, so this estimates it from counts that cost nothing.
 */
#pragma once

#include "collectors/tasks/task.h"

/* In bytes. The truth is between `least` and `most`. */
struct memory_use {
	double least, likely, most;
};

/* Raises `peak` to what the processes (struct process, by pid) use now, or to the peak of any one. */
void memory_use_track(struct memory_use *peak, const struct map *processes);
struct amount memory_use_amount(struct memory_use use);
