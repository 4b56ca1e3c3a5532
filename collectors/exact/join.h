/* Joins Callgrind's counts with pftop's own symbols and instruction classes. */
#pragma once

#include "collectors/exact/dump.h"
#include "model/profile.h"

/* A new profile of the total and the functions, with counts but no times. Its gaps say what could not be had. */
struct profile *exact_join(const struct dumps *dumps) __attribute__((returns_nonnull));
