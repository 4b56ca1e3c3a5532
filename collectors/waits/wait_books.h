/* Adds up an interval's waits, and tells by what the threads did which of them hold no work up. */
#pragma once

#include "collectors/waits/blocked.h"

/* Zeroed is ready, but for the writer's table. */
struct wait_books {
	struct sighting_writer writer;
	struct map crowds;   /* struct crowd, by row */
	double work_seconds; /* in which any thread may have been at work under a lock */
};

struct blocked_figures {
	double blocked, elapsed, switches; /* by the kernel */
	bool watched;
	double run, process_run; /* CPU time */
	bool is_only_thread;
};

void wait_books_add(struct wait_books *books, struct blocked_thread *thread, struct blocked_figures figures);
void wait_books_close(struct wait_books *books, double elapsed);
