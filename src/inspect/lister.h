/* Making a function's listing from its files. This can take seconds. */
#pragma once

#include "inspect/module_file.h"

/* `*module` is the file that the previous call used, or NULL; the caller destroys the last one. */
struct listing *lister_read(const struct query *query, struct module_file **module) __attribute__((returns_nonnull));
