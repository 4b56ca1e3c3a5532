/* A Python function's time includes what it spends in the kernel, as its own clock would have it. */
#pragma once

#include "collectors/python/symbols.h"

/* From the interval's table of kernel time to its rows. */
void python_add_kernel_time(const struct python_symbols *symbols, struct profile *interval);
