/* What a thread waits for, when it waits for descriptors. */
#pragma once

#include "model/stack_times.h"

#include <stdint.h>
#include <sys/types.h>

#define OBJECT_BYTES 512

struct wait_target {
	enum time_kind kind;
	char object[OBJECT_BYTES];
	bool has_output; /* that nobody takes yet, so the thread is not idle */
};

/* Zeroed is ready. */
struct descriptors {
	struct map pollers; /* what was last found in each epoll set */
};

void descriptors_deinit(struct descriptors *descriptors);

struct wait_target descriptor_target(pid_t tid, long descriptor);
struct wait_target output_target(pid_t tid, long descriptor);
/* Of several, one that cannot take its output, or else the kind that most likely brings work. None at all is a sleep.
 */
struct wait_target poll_target(pid_t tid, uint64_t address, uint64_t count);
struct wait_target select_target(pid_t tid, uint64_t count, uint64_t readable, uint64_t writable);
struct wait_target epoll_target(struct descriptors *descriptors, pid_t pid, pid_t tid, unsigned long poller);
