/* What earlier probes of a thread have shown to work, in each part of its code. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

#define REMEMBERED_PLACES 251

/* A way of gathering that is tried less often as it fails. Zeroed has not failed yet. */
struct tries {
	double failures; /* a share, of recent ones */
	double credit;	 /* one is due at 1 */
	bool is_tried;
};

/* The percentage of successes from which it is always tried. */
enum worth { FINDS_A_SPEED = 45, IMPROVES_A_SPEED = 90 };

bool tries_is_due(struct tries *tries, enum worth worth);
void tries_note(struct tries *tries, bool succeeded);
bool tries_mostly_fail(const struct tries *tries);

/* A page of code. */
struct code_place {
	uint64_t number;
	double rate;		     /* instructions a second, when it was last timed; 0 if it never was */
	double traced, system_calls; /* instructions, and the calls that ended those traces; both fade */
	double trend;		     /* the mean of look_back_trend() */
	bool needs_two_stops, needs_kept_pages;
	bool rate_is_sure; /* no loop can have started again unseen while that was measured */
	bool repeats;	   /* a window has met its end twice, and none has verified since */
	struct tries one_stop, windows, long_windows, two_stops, long_traces; /* at finding a speed */
	struct tries consistency; /* of the samples, by induction variables */
};

void code_place_note_trace(struct code_place *place, double instructions, bool met_a_system_call);
void code_place_note_trend(struct code_place *place, double trend);

/* Zeroed is a thread that has had no probe. */
struct code_places {
	struct tries windows;	   /* anywhere; a new place starts from these */
	struct tries long_windows; /* outside loops */
	struct tries kept_pages;   /* windows that start on copies of the used pages */
	struct code_place items[REMEMBERED_PLACES];
};

/* It may forget another. */
struct code_place *code_places_obtain(struct code_places *places, uint64_t address);
