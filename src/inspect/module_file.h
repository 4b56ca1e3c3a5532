/* The file that a function's samples came from, once it is known to be that very file. */
#pragma once

#include "inspect/listing.h"
#include "inspect/query.h"
#include "symbols/elf_file.h"
#include "symbols/function_table.h"

#include <sys/stat.h>

struct module_file {
	char *path;
	int descriptor;
	struct stat status;
	bool held;		    /* reached through the live process, not by its name */
	struct viewpoint viewpoint; /* from which the files that it names are sought */
	struct elf_file *elf;
	struct function_table table;
};

/*
 * NULL, with a complaint in the listing, if the file is gone or has changed. `earlier` may be NULL; it is given back
 * if it is the same file, which saves reading its debug information again, and is destroyed otherwise.
 */
struct module_file *module_file_find(const struct query *query, struct module_file *earlier, struct listing *listing);
bool module_is_of_system(const char *path);	      /* installed with it, rather than built by the user */
void module_file_destroy(struct module_file *module); /* accepts NULL */
