/*
 * A sample lacks the red zone, so its window starts with the one that the stop found. With that moment's loop counter,
 * it would leave the loop at the wrong time, and might still meet its end on the next pass.
 */
#pragma once

#include "collectors/replay/capture/window.h"

/* Zeroed is not watched. */
struct red_zone {
	uint64_t stack_pointer;
	unsigned __int128 written, read_first; /* a bit for each byte */
	bool holds_a_counter;		       /* it changed what it had begun with, and used */
};

void red_zone_note(struct red_zone *zone, uint64_t address, unsigned size, unsigned flags);

static inline bool red_zone_contains(const struct red_zone *zone, uint64_t address)
{
	return zone->stack_pointer && zone->stack_pointer - 1 - address < RED_ZONE;
}
