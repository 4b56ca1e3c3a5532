/* A gzipped profile.proto, as `go tool pprof` reads it: stacks with their CPU, blocked and system time. */
#pragma once

#include "inspect/function_lines.h"

/* `first_shown` is one of those three. False, with errno, if the stream did not take it all. */
bool pprof_write(FILE *stream, const struct profile *profile, const struct function_lines *lines,
		 enum quantity first_shown);
