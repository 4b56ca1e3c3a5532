#include "collectors/replay/replay.h"

void replay_explain_absence(struct profile *interval, const char *reason)
{
	for (enum quantity quantity = Q_REPLAYED_TIME; quantity < QUANTITY_COUNT; quantity++)
		if (quantity != Q_PORT_CONFLICT_TIME && !interval->gaps[quantity])
			profile_gap(interval, quantity, reason);
}
