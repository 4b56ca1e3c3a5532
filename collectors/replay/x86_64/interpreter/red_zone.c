#include "collectors/replay/x86_64/interpreter/red_zone.h"

#include <sys/param.h>

void red_zone_note(struct red_zone *zone, uint64_t address, unsigned size, unsigned flags)
{
	unsigned __int128 bytes = (((unsigned __int128)1 << MIN(size, LINE_SIZE)) - 1)
				  << (address - (zone->stack_pointer - RED_ZONE));

	if (flags & ACCESS_LOAD)
		zone->read_first |= bytes & ~zone->written;
	if (flags & ACCESS_STORE) {
		zone->holds_a_counter |= (bytes & zone->read_first) != 0;
		zone->written |= bytes;
	}
}
