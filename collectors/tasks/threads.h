/*
 * Reads the threads that ran. One that has long been asleep is dormant, and costs nothing until it has a sample or its
 * process's CPU clock shows time that the wakeful ones do not explain.
 */
#pragma once

#include "collectors/tasks/tasks.h"

/* The processes must just have been scanned. */
void threads_scan(struct tasks *tasks, enum scan_depth depth);
/* Tells of a timer sample, at a clock_now() time. */
void threads_note_sample(struct tasks *tasks, pid_t tid, double time, double seconds);
