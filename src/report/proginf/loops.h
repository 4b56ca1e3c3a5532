/* `pftop report --format loops`. */
#pragma once

#include "model/profile.h"

char *loops_text(const struct profile *profile, bool full_names); /* to free */
