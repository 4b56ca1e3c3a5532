/* One copy of each name for the whole run, so that symbols outlive the files and processes that they came from. */
#pragma once

#include "base/map.h"
#include "symbols/symbol.h"

#define SYMBOL_UNKNOWN "[unknown]"
#define MODULE_ANONYMOUS "[anonymous]"

/* Zeroed is empty. */
struct names {
	struct map strings, symbols;
};

void names_deinit(struct names *names);
const char *names_string(struct names *names, const char *text);
const struct symbol *names_symbol(struct names *names, const char *name, const char *module);
/* A new string. A compiler's specialised copy of a function is still that function to the person who wrote it. */
char *without_clone_suffix(const char *name);
/* A new string: a C++, Rust or Fortran linker name as its source spells it, and any other unchanged. */
char *demangle(const char *linker_name);
/* A new string: what a JIT compiler calls a function, without what only that compiler needs. */
char *generated_name(const char *name);
/* The " [a.c]" that ends a twin's name, or else the name's end. */
const char *twin_label(const char *name);
