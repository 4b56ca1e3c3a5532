#pragma once

#include "base/error.h"

#include <sys/types.h>

/* Checks that this user may watch the process. A thread's id is turned into its process's. */
bool attach_check(pid_t *pid, struct error *error);
