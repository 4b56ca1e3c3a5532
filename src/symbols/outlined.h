/* Before version 17, clang's name for the body of an OpenMP construct does not say which function it came from. */
#pragma once

#include "symbols/function_table.h"

bool is_nameless_outline(const struct function_range *range);
/* The function whose code refers to it, which may be such a body too; or NULL. `file` is the table's. */
struct function_range *outline_parent(const struct function_table *table, int file, const struct function_range *body);
/* A new string, in the form that later versions give: "f.omp_outlined.2", or "f(int) [clone .omp_outlined.2]". */
char *outline_name(const char *parent, const struct function_range *body);
