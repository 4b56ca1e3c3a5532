/* The frames that stand for Python's functions and lines. */
#pragma once

#include "base/map.h"
#include "model/profile.h"
#include "symbols/names.h"

#include <stdbool.h>
#include <sys/types.h>

/* A program that compiles code as it goes has no end of them. Any beyond these are FUNCTION_PYTHON. */
#define PYTHON_SYMBOL_LIMIT 20000

/* Of the process that ran some code. */
struct python_origin {
	uid_t user;
	double start; /* since the epoch */
};

struct python_file {
	const char *path, *module;
	bool in_library; /* Python's own, or an installed package */
	struct python_origin origin;
};

struct python_symbol {
	struct symbol symbol;
	const struct python_file *file;
	int line; /* 0 for a function */
};

/* Zeroed is empty. */
struct python_symbols {
	struct names names;
	struct map files;   /* struct python_file, by path */
	struct map modules; /* the names that files have taken */
	struct map by_name; /* struct python_symbol, by module and name */
	struct map known;   /* the addresses of those */
};

void python_symbols_deinit(struct python_symbols *symbols);
/* These three give NULL beyond the limit. */
const struct python_file *python_file(struct python_symbols *symbols, const char *path, struct python_origin origin);
const struct symbol *python_function_symbol(struct python_symbols *symbols, const struct python_file *file,
					    const char *name);
const struct symbol *python_line_symbol(struct python_symbols *symbols, const struct python_file *file, int line);
/* Both give NULL for what is not Python's. */
const struct python_symbol *python_symbol_find(const struct python_symbols *symbols, const struct symbol *symbol);
const struct python_symbol *python_symbol_named(const struct python_symbols *symbols, const char *name,
						const char *module);
struct function *python_symbol_row(const struct python_symbol *symbol, struct profile *profile);
