#include "collectors/calls/places.h"

/* Over less than this, the two moments' own errors would spoil the rate. */
#define LEAST_SPAN_NANOSECONDS 20000000

void clock_bridge_advance(struct clock_bridge *bridge)
{
	struct moment now = moment_now();

	if (!bridge->later.nanoseconds)
		bridge->earlier = now;
	else if (now.nanoseconds - bridge->later.nanoseconds < LEAST_SPAN_NANOSECONDS)
		return;
	else
		bridge->earlier = bridge->later;
	bridge->later = now;
}

static uint64_t ticks_at(const struct ledger *ledger, const struct clock_bridge *bridge, int64_t nanoseconds)
{
	double tick = bridge->later.ticks > bridge->earlier.ticks
			      ? seconds_per_tick_between(bridge->earlier, bridge->later)
			      : ledger->seconds_per_tick;
	double offset = (double)(nanoseconds - bridge->later.nanoseconds) * 1e-9 / tick;

	return offset > INT64_MIN / 2 && offset < (double)(INT64_MAX / 2) ? bridge->later.ticks + (int64_t)offset : 0;
}

static enum finding search_journal(const struct calls_channel *shared, int slot, uint64_t ticks,
				   struct calls_place *place)
{
	const struct calls_stretch *journal = shared->journals[slot];
	uint64_t count = SHARED_READ(shared->slots[slot].journal_count);
	uint64_t oldest = count > JOURNAL_LENGTH ? count - JOURNAL_LENGTH : 0, low = oldest, high = count;

	while (low < high) {
		uint64_t middle = low + (high - low) / 2;

		if (journal[middle % JOURNAL_LENGTH].end < ticks)
			low = middle + 1;
		else
			high = middle;
	}
	struct calls_stretch stretch = journal[low % JOURNAL_LENGTH];
	if (low == count || ticks < stretch.start || ticks > stretch.end)
		return oldest && low == oldest ? PLACE_OVERWRITTEN : PLACE_UNKNOWN;
	*place = stretch.place;
	return place->lasting ? PLACE_LASTING : PLACE_BRIEF;
}

static enum finding search(const struct ledger *ledger, int number, uint64_t ticks, struct calls_place *place)
{
	const struct calls_slot *slot = &ledger->shared->slots[number];
	uint64_t stamp = SHARED_READ(slot->stamp);

	if ((ticks < slot->began_at && slot->tenant == 1) || (ticks >= stamp && slot->ended))
		return PLACE_BRIEF;
	if (ticks >= stamp) {
		struct calls_place present = slot->place;
		double seconds = (double)(ticks_now() - stamp) * ledger->seconds_per_tick;

		__atomic_thread_fence(__ATOMIC_ACQUIRE);
		if (stamp == SHARED_READ(slot->stamp)) {
			*place = present;
			return seconds >= LASTING_MICROSECONDS * 1e-6 ? PLACE_LASTING : PLACE_BRIEF;
		}
	}
	return number < JOURNAL_LIMIT ? search_journal(ledger->shared, number, ticks, place) : PLACE_UNKNOWN;
}

enum finding place_find(struct ledger *ledger, const struct clock_bridge *bridge, int slot, int64_t nanoseconds,
			struct place *place)
{
	struct calls_place found = {0};
	enum finding finding = search(ledger, slot, ticks_at(ledger, bridge, nanoseconds), &found);

	*place = (struct place){ledger_function(ledger, found.entry), {NULL}};
	for (size_t i = 0; i < JOURNALED_REGIONS && found.regions[i]; i++)
		place->regions[i] = ledger_region(ledger, found.regions[i]);
	return finding;
}
