/* Finding a process's CPython, by the variables that it exports. */
#pragma once

#include "runtime/shared/python/interpreter.h"

#include <sys/types.h>

/*
 * `address` is in the interpreter's code. Where there is none to read, `runtime` stays 0, and a new sentence says why,
 * unless the thread has gone.
 */
char *python_discover(pid_t pid, pid_t tid, uint64_t address, struct python_interpreter *found);
