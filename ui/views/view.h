/* A view is one file behind this table of operations. To add one, list it in views.c. */
#pragma once

#include "ui/state/keys.h"
#include "ui/state/scene.h"
#include "ui/terminal/canvas.h"

struct page;
struct table;

struct view {
	const char *name;
	char number, letter; /* its keys; the letter may be 0 */
	size_t state_size;   /* the state starts zeroed */
	void (*deinit)(void *state);
	void (*draw)(void *state, const struct scene *scene, struct area area);
	void (*obey)(void *state, const struct scene *scene, enum command command, struct input input);

	/* These may be NULL. */
	bool (*is_empty)(const struct scene *scene);
	struct table *(*table)(void *state, const struct scene *scene); /* the one in use, up to date */
	bool (*offers)(const void *state, enum command command);	/* COMMAND_OPEN to COMMAND_SHOW_CHANGED */
	const char *(*label)(const void *state, enum command command);	/* in the bar; NULL for the usual word */
	/* Adds to the help whatever it shows besides its table's columns: the meaning and the source of each. */
	void (*explain)(void *state, const struct scene *scene, struct page *help);
};

extern const struct view threads_view, functions_view, callers_view, regions_view, ranks_view, output_view, report_view,
	loops_view, waits_view;
