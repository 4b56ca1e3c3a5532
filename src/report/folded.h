/* Stacks as flame-graph tools read them: "main;solve;dot 1500", in microseconds. */
#pragma once

#include "model/profile.h"

/* `time` is as for call_tree_of_time(). */
char *folded_text(const struct profile *profile, enum quantity time) __attribute__((returns_nonnull)); /* to free */
