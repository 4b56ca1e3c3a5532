/* A temporary directory to run a test in. */
#pragma once

#include <stddef.h>

#define scratch_test(test) cmocka_unit_test_setup_teardown(test, scratch_enter, scratch_leave)

int scratch_enter(void **state);
int scratch_leave(void **state);
void scratch_write(const char *path, const char *text);
