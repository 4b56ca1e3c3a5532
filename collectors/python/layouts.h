/* How each version of CPython lays out what is read. tests/e2e/test_python.py checks it against the real headers. */
#pragma once

#include "runtime/shared/python/interpreter.h"

#include <stdbool.h>

#define PYTHON_VERSIONS "3.11 to 3.14"
/* The start of _PyRuntime, where versions from 3.13 on describe themselves. */
#define DEBUG_OFFSET_WORDS 96

/* `version` is as PY_VERSION_HEX. False for one that is not known, or a description that makes no sense. */
bool python_layout_of(uint64_t version, const uint64_t debug_offsets[DEBUG_OFFSET_WORDS], struct python_layout *layout);
