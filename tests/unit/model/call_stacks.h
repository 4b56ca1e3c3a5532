#pragma once

#include "model/profile.h"
#include "report/folded.h"

/* Adds one sample of a stack such as "main;solve;dot", in the module "app", and its CPU time. */
void add_stack(struct profile *profile, const char *path, double seconds);

#define assert_folded(profile, expected)                                                                               \
	do {                                                                                                           \
		AUTO_FREE char *text_ = folded_text(profile, Q_CPU_TIME);                                              \
		assert_string_equal(text_, expected);                                                                  \
	} while (0)
