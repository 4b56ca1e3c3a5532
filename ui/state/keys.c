#include "ui/state/keys.h"

#include "base/memory.h"

#include <limits.h>

#define WHEEL_LINES 3
#define ALL_THE_WAY (INT_MAX / 2)

/* clang-format off */
static const struct binding bindings[COMMAND_NONE] = {
	[COMMAND_HELP] = {{'?', 'h', PRESS_F1}, "? h F1", "This help", "?", "Help", 1},
	[COMMAND_VIEW] = {{'1', '2', '3', '4', '5', '6', '7', '8', '9', 't', 'f'},
		"1..9 t f", "Go to a view; t is Threads and f is Functions"},
	[COMMAND_NEXT_VIEW] = {{'\t'}, "Tab Shift-Tab", "Next or previous view", "Tab", "View", 7},
	[COMMAND_PREVIOUS_VIEW] = {{PRESS_BACK_TAB}},
	[COMMAND_MODE] = {{'m'}, "m", "Next mode: OP, MEM, PIPELINE", "m", "Mode", 2},
	[COMMAND_UP] = {{PRESS_UP, 'k'}, "Up Down k j", "Move by a line"},
	[COMMAND_DOWN] = {{PRESS_DOWN, 'j'}},
	[COMMAND_PAGE_UP] = {{PRESS_PAGE_UP}, "PgUp PgDn", "Move by a page"},
	[COMMAND_PAGE_DOWN] = {{PRESS_PAGE_DOWN}},
	[COMMAND_FIRST] = {{PRESS_HOME, 'g'}, "Home End g G", "Go to the start or the end"},
	[COMMAND_LAST] = {{PRESS_END, 'G'}},
	[COMMAND_WHEEL_UP] = {{PRESS_WHEEL_UP}, "Mouse", 
		"Click a row, and again to open it; a heading, a view or a key. The wheel scrolls"},
	[COMMAND_WHEEL_DOWN] = {{PRESS_WHEEL_DOWN}},
	[COMMAND_CLICK] = {{PRESS_CLICK}},
	[COMMAND_SORT_LEFT] = {{'<', ','}, "< >", "Sort by the column to the left or right"},
	[COMMAND_SORT_RIGHT] = {{'>', '.'}, NULL, NULL, "<>", "Sort", 3},
	[COMMAND_REVERSE] = {{'r'}, "r", "Reverse the order", "r", "Reverse", 8},
	[COMMAND_FILTER] = {{'/'}, "/", "Filter by name, module or tid; Enter keeps it, Esc clears it", "/", "Filter", 3},
	[COMMAND_OPEN] = {{PRESS_ENTER, PRESS_RIGHT},
		"Enter Right", "Look inside the selected row", "Enter", "Open", 4},
	[COMMAND_BACK] = {{PRESS_ESCAPE, PRESS_LEFT, PRESS_BACKSPACE},
		"Esc Left", "Clear the filter, or go back", "Esc", "Back", 1},
	[COMMAND_COOLER] = {{'n'}, "n N", "Go to the next cooler or hotter line", "n", "Next", 3},
	[COMMAND_HOTTER] = {{'N'}},
	[COMMAND_NEXT_LOOP] = {{'l'}, "l", "Go to the function's next loop", "l", "Loop", 3},
	[COMMAND_ZOOM] = {{'a'}, "a", "Show source or assembly alone, or both; Enter changes sides", "a", "Alone", 3},
	[COMMAND_SHOW_CHANGED] = {{'v'}, "v", "Show source that has changed since the build", "v", "Show", 2},
	[COMMAND_SCOPE] = {{'c'}, "c", "Recent or whole-run figures; after z, also those since then", "c", "Total", 4},
	[COMMAND_ZERO] = {{'z'}, "z", "Zero the view; the report still covers the whole run", "z", "Zero", 6},
	[COMMAND_PAUSE] = {{' '}, "Space", "Freeze the screen while collection goes on", "Space", "Pause", 5},
	[COMMAND_SNAPSHOT] = {{'s'}, "s", "Write a snapshot of the whole run in the current directory", "s", "Snapshot", 2},
	[COMMAND_FULL_NAMES] = {{'L'}, "L", "Long or short C++ names"},
	[COMMAND_WARNINGS] = {{'w'}, "w", "Hide or show the warnings"},
	[COMMAND_TYPE] = {{'i'}, "i", "Give the terminal to the command, to type at it; Ctrl-] comes back", "i", "Input", 9},
	[COMMAND_REDRAW] = {{PRESS_CTRL_L}, "Ctrl-L", "Redraw"},
	[COMMAND_QUIT] = {{'q', PRESS_F10}, "q F10", "Leave and print the report; asks about a launched command",
		"q", "Quit", 1},
};

/* How the other actions differ from a launch. With no help, the command is absent. */
static const struct exception {
	enum action action;
	enum command command;
	const char *help, *label;
} exceptions[] = {
	{ACTION_ATTACH, .command = COMMAND_TYPE},

	{ACTION_VIEW, COMMAND_QUIT, "Leave", "Quit"},
	{ACTION_VIEW, .command = COMMAND_SCOPE},
	{ACTION_VIEW, .command = COMMAND_ZERO},
	{ACTION_VIEW, .command = COMMAND_PAUSE},
	{ACTION_VIEW, .command = COMMAND_SNAPSHOT},
	{ACTION_VIEW, .command = COMMAND_TYPE},

	{ACTION_PICK, COMMAND_QUIT, "Leave", "Quit"},
	{ACTION_PICK, COMMAND_OPEN, "Attach to the selected process and its descendants", "Attach"},
	{ACTION_PICK, COMMAND_BACK, "Clear the filter", "Back"},
	{ACTION_PICK, COMMAND_FILTER, "Filter by command, user or pid; Enter keeps it, Esc clears it", "Filter"},
	{ACTION_PICK, COMMAND_WHEEL_UP, "Click a row, and again to attach; a heading or a key. The wheel scrolls", NULL},
	{ACTION_PICK, .command = COMMAND_VIEW},
	{ACTION_PICK, .command = COMMAND_NEXT_VIEW},
	{ACTION_PICK, .command = COMMAND_PREVIOUS_VIEW},
	{ACTION_PICK, .command = COMMAND_MODE},
	{ACTION_PICK, .command = COMMAND_COOLER},
	{ACTION_PICK, .command = COMMAND_NEXT_LOOP},
	{ACTION_PICK, .command = COMMAND_ZOOM},
	{ACTION_PICK, .command = COMMAND_SHOW_CHANGED},
	{ACTION_PICK, .command = COMMAND_SCOPE},
	{ACTION_PICK, .command = COMMAND_ZERO},
	{ACTION_PICK, .command = COMMAND_PAUSE},
	{ACTION_PICK, .command = COMMAND_SNAPSHOT},
	{ACTION_PICK, .command = COMMAND_FULL_NAMES},
	{ACTION_PICK, .command = COMMAND_WARNINGS},
	{ACTION_PICK, .command = COMMAND_TYPE},
};
/* clang-format on */

const struct binding *binding_of(enum command command)
{
	return &bindings[command];
}

struct binding binding_in(enum action action, enum command command)
{
	struct binding binding = command == COMMAND_NONE ? (struct binding){0} : bindings[command];

	for (const struct exception *exception = exceptions; exception < exceptions + COUNT_OF(exceptions);
	     exception++) {
		if (exception->action != action || exception->command != command)
			continue;
		if (!exception->help)
			return (struct binding){0};
		binding.help = exception->help;
		binding.label = exception->label;
	}
	return binding;
}

enum command command_of(uint32_t key)
{
	for (enum command command = 0; key && command < COMMAND_NONE; command++)
		for (size_t i = 0; i < COUNT_OF(bindings[command].keys); i++)
			if (bindings[command].keys[i] == key)
				return command;
	return COMMAND_NONE;
}

bool command_distance(enum command command, int page, int *lines)
{
	const int distances[COMMAND_NONE + 1] = {
		[COMMAND_UP] = -1,
		[COMMAND_DOWN] = 1,
		[COMMAND_PAGE_UP] = -page,
		[COMMAND_PAGE_DOWN] = page,
		[COMMAND_FIRST] = -ALL_THE_WAY,
		[COMMAND_LAST] = ALL_THE_WAY,
		[COMMAND_WHEEL_UP] = -WHEEL_LINES,
		[COMMAND_WHEEL_DOWN] = WHEEL_LINES,
	};

	*lines = distances[command];
	return *lines != 0;
}
