/* Which statement of the source each loop of the machine code came from. */
#pragma once

#include "inspect/module_file.h"

/* Fills in the listing's machine loops, and that of each step. The steps have their lines, and the files their text. */
void loop_places_read(struct listing *listing, const struct module_file *module);
