/* The files that instrumented functions are in, noted so that pftop can name them after they or the process have gone.
 */
#pragma once

#include <stdint.h>

/* Both need shelter. */
uint16_t module_of(uint64_t address); /* or MODULE_UNKNOWN */
/* After dlclose: the next library at the same address must not inherit the entries of the last. */
void modules_forget_unloaded(void);
