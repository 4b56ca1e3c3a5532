/* The names of this CPU's system calls. The build makes their table from the kernel's headers. */
#pragma once

#include <stddef.h>

extern const char *const call_names[]; /* by number, with gaps */
extern const size_t call_name_count;

const char *call_name(long number); /* "" if it is unknown */
/* The call that a function of the C library is named after, as __libc_pread64 is; or "". */
const char *call_name_of_wrapper(const char *function);
