/* How a listed function was built, where its debug information does not say or does not fit its code. */
#pragma once

#include "inspect/listing.h"
#include "inspect/module_file.h"

/* Call after places_read(). The listing's flags are then known. */
void build_read(struct listing *listing, const struct module_file *module);
