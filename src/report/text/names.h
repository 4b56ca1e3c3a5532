/* What every report calls a row, and the end of a run. */
#pragma once

#include "model/profile.h"

/* Code with no symbol is called module+offset, which says the module already. */
const char *module_to_print(const struct function *function);
/*
 * The name in at most that many columns, to free. What tells it from its neighbours stays: outer scopes go before the
 * function's own name, and that before a final offset, line or number of a parallel region.
 */
char *name_clipped(const char *name, int columns, const char *ellipsis);
/* "name (detail)" in at most that many columns, to free. The detail gives way first. */
char *row_title(const char *name, const char *detail, int room);
char *ending_text(const struct run *run); /* as "exited with status 0"; to free */
