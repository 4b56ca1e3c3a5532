/* Locks of lockf() and F_SETLK belong to a table of descriptors. They pass through exec, but not through fork. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

/* Closing any descriptor of a locked file would then release its locks. */
bool record_locks_are_held(void);
/* As fork(), but this process's locks become the child's, and are never free in between. Only before any thread. */
pid_t fork_with_record_locks(void);
