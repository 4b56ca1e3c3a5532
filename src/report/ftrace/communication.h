/* FTRACE's second list, of MPI communication. */
#pragma once

#include "report/ftrace/breakdown.h"

void communication_print(FILE *stream, const struct profile *profile, const struct breakdown *breakdown, size_t limit);
