/* A copy of all the memory that is a process's own to write, taken while one of its threads is stopped. */
#pragma once

#include "base/memory.h"

#include <stdatomic.h>
#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>

struct extent {
	uint64_t start, end;
	unsigned char *bytes; /* NULL for memory that has never been used, and so is zero */
	size_t copied;
};

/* Zeroed is empty. */
struct image {
	pid_t pid;
	unsigned char *space;
	size_t capacity, used;
	ARRAY(struct extent) extents; /* in order of address */
	atomic_size_t next_to_copy;
	double began, deadline;
	double seconds_taken, bytes_taken; /* by earlier copies; these fade */
};

void image_deinit(struct image *image);

/* Roughly how long a copy takes, from the sizes of the process's private memory. */
double image_seconds(const struct image *image, double resident_bytes, double mapped_bytes);
/* Call before the thread stops. False if the machine cannot spare the memory. */
bool image_reserve(struct image *image, double resident_bytes);
/* Lists the pages. Whatever is not copied within the time, or finds no room, is left out. */
void image_plan(struct image *image, pid_t pid, pid_t tid, double seconds);
/* Several threads may share this work. */
void image_copy(struct image *image);
/* Call once they all have. */
void image_finish(struct image *image);
/* Call after every probe. Empties it, and lets the kernel take back the memory if anything else needs it. */
void image_release(struct image *image);

/* NULL if the page was not copied. The caller may change it. */
void *image_page(const struct image *image, uint64_t address);
bool image_is_blank(const struct image *image, uint64_t address);
