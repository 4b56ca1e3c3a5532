/* How each function's own time is spread over its source lines, for formats that hold them all. */
#pragma once

#include "model/profile.h"

struct line_share {
	char *path;
	int number;
	double share;
};

struct timed_lines {
	ARRAY(struct line_share) all;
	const char *main_path; /* of its hottest line */
	double share_without_line;
};

/* Zeroed is empty. */
struct function_lines {
	struct map by_function;
};

/* The hottest functions first, as far as some seconds allow. */
struct function_lines function_lines_of(const struct profile *profile);
void function_lines_deinit(struct function_lines *lines);
/* NULL if none of its samples has a line. */
const struct timed_lines *function_lines_in(const struct function_lines *lines, const struct function *function);
