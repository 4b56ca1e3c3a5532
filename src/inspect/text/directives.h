/* OpenMP's directives and locks in the text of C, C++ and Fortran. Lines are counted from 1. */
#pragma once

#include "inspect/text/source_text.h"

/* Of a directive that is continued up to this line; otherwise the same. */
int directive_first_line(const struct source_text *text, int number);
/* The nearest line that opens such a construct, as "critical", from `first` to `last`; or 0. */
int directive_near(const struct source_text *text, const char *construct, int number, int first, int last);
/* The name of the critical section that the line opens, or the lock that it sets. To free; NULL if there is none. */
char *lock_named_at(const struct source_text *text, int number);
