/* Which statement of the source each loop of the machine code came from. */
#pragma once

#include "inspect/module_file.h"

/* Fills in the listing's loops. Its steps have their lines by now, and its files their text. */
void loop_places_read(struct listing *listing, const struct module_file *module);
