#include "model/events.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define ALL_EVENTS ((QUANTITY_BIT(EXTRA_EVENT_LIMIT) - 1) << Q_EXTRA_EVENT)
#define SHORTEST_TELLING_PART 4 /* shorter ones are modifiers, such as :u and :c=1 */

int event_slot(const struct run *run, const char *name)
{
	for (int slot = 0; slot < EXTRA_EVENT_LIMIT; slot++)
		if (run->events[slot] && !strcasecmp(run->events[slot], name))
			return slot;
	return NO_SLOT;
}

static const char *telling_part(const char *name)
{
	static const char *const prefixes[] = {"PERF_COUNT_SW_", "PERF_COUNT_HW_CACHE_", "PERF_COUNT_HW_"};
	const char *after_pmu = strstr(name, "::"), *mask = strrchr(name, ':');

	if (after_pmu)
		name = after_pmu + 2;
	for (size_t i = 0; i < COUNT_OF(prefixes); i++)
		if (!strncasecmp(name, prefixes[i], strlen(prefixes[i])))
			name += strlen(prefixes[i]);
	return strlen(name) > EVENT_HEADING_WIDTH && mask && strlen(mask + 1) >= SHORTEST_TELLING_PART ? mask + 1
												       : name;
}

struct event_heading event_numbered_heading(int slot)
{
	struct event_heading heading;

	snprintf(heading.text, sizeof(heading.text), "EV%d", slot + 1);
	return heading;
}

struct event_heading event_heading(const struct run *run, int slot)
{
	const char *part = telling_part(run->events[slot]);
	struct event_heading heading = {0};
	bool usable = *part && strlen(part) <= EVENT_HEADING_WIDTH;

	for (int other = 0; other < EXTRA_EVENT_LIMIT; other++)
		if (other != slot && run->events[other] && !strcasecmp(telling_part(run->events[other]), part))
			usable = false;
	for (size_t i = 0; usable && part[i]; i++) {
		usable = isascii((unsigned char)part[i]);
		heading.text[i] = part[i];
	}
	return usable ? heading : event_numbered_heading(slot);
}

/* No other key has a colon. */
char *event_key(const struct run *run, int slot)
{
	return string_format("event:%s", run->events[slot]);
}

static void move_amounts(struct tally *tally, const void *context)
{
	const int *to = context;
	struct tally moved = {0};

	for (int slot = 0; slot < EXTRA_EVENT_LIMIT; slot++) {
		const struct amount *amount = tally_find(tally, Q_EXTRA_EVENT + slot);

		if (amount && to[slot] != NO_SLOT)
			tally_add(&moved, Q_EXTRA_EVENT + to[slot], *amount);
	}
	tally_remove(tally, ALL_EVENTS);
	tally_merge(tally, &moved, MERGE_IN_SEQUENCE);
	tally_deinit(&moved);
}

static void move_texts(char **texts, const int *to)
{
	char *moved[EXTRA_EVENT_LIMIT] = {0};

	for (int slot = 0; slot < EXTRA_EVENT_LIMIT; slot++) {
		if (to[slot] == NO_SLOT)
			free(texts[slot]);
		else
			moved[to[slot]] = texts[slot];
	}
	memcpy(texts, moved, sizeof(moved));
}

void profile_move_events(struct profile *profile, const int to[EXTRA_EVENT_LIMIT])
{
	profile_visit_tallies(profile, move_amounts, to);
	move_texts(profile->run.events, to);
	move_texts(profile->gaps + Q_EXTRA_EVENT, to);
}
