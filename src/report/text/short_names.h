/* C++ names without their parameters and template arguments, as far as they stay distinct. */
#pragma once

#include "model/profile.h"

/* Zeroed is empty, and shortens nothing. */
struct short_names {
	struct map spellings, functions;
};

void short_names_add(struct short_names *names, const struct profile *profile);
void short_names_deinit(struct short_names *names);
/* The shortest spelling that no other function has; the text itself if it names none. Lives as long as both do. */
const char *short_name(const struct short_names *names, const char *name);
/* Whether the name has that short spelling, which other functions may share. */
bool shortens_to(const char *name, const char *spelling);
