#include "collectors/replay/replay.h"

void replay_explain_absence(struct profile *interval, const char *reason)
{
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		if ((REPLAY_QUANTITIES & QUANTITY_BIT(quantity)) && !interval->gaps[quantity])
			profile_gap(interval, quantity, reason);
}
