/* One copy of each name for the whole run, so that symbols outlive the files and processes that they came from. */
#pragma once

#include "base/map.h"
#include "symbols/symbol.h"

#define SYMBOL_UNKNOWN "[unknown]"

/* Zeroed is empty. */
struct names {
	struct map strings, symbols;
};

void names_deinit(struct names *names);
const char *names_string(struct names *names, const char *text);
const struct symbol *names_symbol(struct names *names, const char *name, const char *module);
/* A new string: a C++, Rust or Fortran linker name as its source spells it, and any other unchanged. */
char *demangle(const char *linker_name);
