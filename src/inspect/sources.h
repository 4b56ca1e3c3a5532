/* Finding a listing's source files, checking that they are what was compiled, and laying out their lines. */
#pragma once

#include "inspect/listing.h"
#include "inspect/module_file.h"

/* Fills in the rows, and each file's state. */
void sources_read(struct listing *listing, const struct module_file *module);
