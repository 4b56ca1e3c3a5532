/* A lower bound on the cycles that a block takes when every access hits. Time beyond it may be lost to misses. */
#pragma once

#include "collectors/replay/x86_64/machine.h"

#include <stddef.h>

#define ISSUE_WIDTH 4.0

/* For one run among many. Code that does not decode is left out. */
double block_least_cycles(const struct machine *machine, const unsigned char *code, size_t size);
