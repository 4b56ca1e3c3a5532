/* A Python function's file, with the figures of each line. */
#pragma once

#include "inspect/text/python_source.h"
#include "ui/widgets/table.h"

/* Zeroed is closed. */
struct python_lines {
	char *module, *path;
	struct python_source source;
	bool shows_changed_source;
	struct table table;
};

/* At the function's hottest line. */
void python_lines_open(struct python_lines *lines, const struct scene *scene, const struct function *function);
void python_lines_close(struct python_lines *lines);
struct table *python_lines_table(struct python_lines *lines, const struct scene *scene); /* up to date */
void python_lines_draw(struct python_lines *lines, const struct scene *scene, struct area area);
void python_lines_obey(struct python_lines *lines, const struct scene *scene, enum command command, struct input input);
bool python_lines_offers(const struct python_lines *lines, enum command command);

static inline bool python_lines_are_open(const struct python_lines *lines)
{
	return lines->module;
}
