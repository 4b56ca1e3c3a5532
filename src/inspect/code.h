/* Reading and disassembling the code around a function's samples. */
#pragma once

#include "inspect/module_file.h"

/* Fills in the listing's steps, without their lines and flow. */
void code_read(struct listing *listing, const struct query *query, const struct module_file *module);
