/* The one table of keys, from which dispatch, help and the bar at the bottom all come. */
#pragma once

#include "config/settings.h"
#include "ui/terminal/input.h"

#include <stdbool.h>

enum command {
	COMMAND_HELP,
	COMMAND_VIEW,
	COMMAND_NEXT_VIEW,
	COMMAND_PREVIOUS_VIEW,
	COMMAND_MODE,
	COMMAND_UP,
	COMMAND_DOWN,
	COMMAND_PAGE_UP,
	COMMAND_PAGE_DOWN,
	COMMAND_FIRST,
	COMMAND_LAST,
	COMMAND_WHEEL_UP,
	COMMAND_WHEEL_DOWN,
	COMMAND_CLICK,
	COMMAND_SORT_LEFT,
	COMMAND_SORT_RIGHT,
	COMMAND_REVERSE,
	COMMAND_FILTER,
	COMMAND_OPEN,
	COMMAND_BACK,
	COMMAND_COOLER,
	COMMAND_HOTTER,
	COMMAND_NEXT_LOOP,
	COMMAND_ZOOM,
	COMMAND_SHOW_CHANGED,
	COMMAND_SCOPE,
	COMMAND_ZERO,
	COMMAND_PAUSE,
	COMMAND_SNAPSHOT,
	COMMAND_FULL_NAMES,
	COMMAND_WARNINGS,
	COMMAND_TYPE,
	COMMAND_REDRAW,
	COMMAND_QUIT,
	COMMAND_NONE
};

struct binding {
	uint32_t keys[12];
	const char *names, *help;	/* NULL where the line of the command before covers this one */
	const char *short_name, *label; /* in the bar; NULL if it is not there */
	int rank;			/* the bar drops the highest first */
};

const struct binding *binding_of(enum command command);
/* The same, in the words that suit the action. It is zeroed if the command makes no sense there. */
struct binding binding_in(enum action action, enum command command);
enum command command_of(uint32_t key);
/* The lines by which a command moves through a list: false if it is not a move. */
bool command_distance(enum command command, int page, int *lines);
