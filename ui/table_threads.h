/* The table of threads. */
#pragma once

#include "ui/table.h"

extern const struct table_kind threads_table;
