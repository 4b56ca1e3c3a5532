/* What an address is called. Symbols and their modules live until the symbol cache is destroyed. */
#pragma once

#include <stdint.h>

struct symbol {
	const char *name;   /* demangled */
	const char *module; /* the file's name without its directory */
};

struct location {
	const struct symbol *symbol; /* never NULL; one function always has the same one */
	const char *path, *build_id; /* of the module */
	uint64_t offset;	     /* in the module's file; the address itself for code with no file */
	uint64_t into_function;	     /* bytes from the function's entry; UINT64_MAX if that is unknown */
	uint64_t function_size;	     /* 0 if unknown */
};
