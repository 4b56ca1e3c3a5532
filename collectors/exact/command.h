/* How Valgrind is started. */
#pragma once

#include "base/error.h"

/* In the directory, each followed by a pid. A dump from before a fork or an exec also ends in ".N". */
#define DUMP_PREFIX "dump."
#define LOG_PREFIX "log."

/* Fails, with the remedy, unless Callgrind can be run. */
bool callgrind_check(struct error *error);
/* The words that run the command under Callgrind, ending in NULL. One free() releases them. */
char **callgrind_command(char **command, const char *directory) __attribute__((returns_nonnull));
