/* Event names, through libpfm4. Kept apart because its headers clash with the kernel's. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The fields of perf_event_attr that select an event. */
struct encoding {
	uint32_t type;
	uint64_t config, config1;
};

bool encoding_of(const char *name, struct encoding *encoding);
