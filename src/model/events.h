/* The events that the user named. Slot i is the quantity Q_EXTRA_EVENT + i, and its name is run.events[i]. */
#pragma once

#include "model/profile.h"

#define NO_SLOT (-1)
#define EVENT_HEADING_WIDTH 13

struct event_heading {
	char text[EVENT_HEADING_WIDTH + 1];
};

int event_slot(const struct run *run, const char *name); /* in any letter case; NO_SLOT if it has none */
/* The telling part of a slot's name, or its numbered heading if no part is both short and unlike the others. */
struct event_heading event_heading(const struct run *run, int slot);
struct event_heading event_numbered_heading(int slot);
char *event_key(const struct run *run, int slot); /* in JSON; to free */

/* Moves each slot's name, gap and amounts to the slot `to[slot]`, or drops them for NO_SLOT. */
void profile_move_events(struct profile *profile, const int to[EXTRA_EVENT_LIMIT]);
