/* Stacks as flame-graph tools read them: "main;solve;dot 1500", in microseconds of CPU time. */
#pragma once

#include "model/profile.h"

char *folded_text(const struct profile *profile) __attribute__((returns_nonnull)); /* to free */
