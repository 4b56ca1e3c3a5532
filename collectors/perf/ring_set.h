/* The rings of all CPUs, as large as the limits on locked memory allow. */
#pragma once

#include "base/memory.h"
#include "collectors/perf/ring.h"

struct ring_set {
	ARRAY(struct ring) all; /* one for each CPU, and then perhaps as many for stacks */
	size_t cpus;
};

/* A failure leaves errno set, and the set empty but still to deinit. */
enum ring_status ring_set_init(struct ring_set *set);
void ring_set_deinit(struct ring_set *set);
/* Returns how many bytes of stack a sample may ask for: 0 if no more memory can be locked. */
size_t ring_set_add_stack_rings(struct ring_set *set);
