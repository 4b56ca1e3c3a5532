/* The loop statements of a source file, found without compiling it. */
#pragma once

#include "inspect/text/source_text.h"

/* In lines. Its control is from `first` to `header_last`, and from `trailer` to `last`. */
struct loop_statement {
	int line;  /* of its keyword */
	int first; /* of the directives before it, such as OpenMP's; else the same */
	int header_last;
	int trailer; /* of the `while` after a `do`, or of `end do`; beyond `last` if it has none */
	int last;
};

/* In the order in which they begin, so that an outer one comes first. */
typedef ARRAY(struct loop_statement) statement_list;

/* The lines that were compiled, with "" for each of the others. */
struct source_lines {
	const char **text;
	int count;
};

/* For C, C++ and the languages that look like them. A macro that takes a body counts as a loop. */
statement_list c_loop_statements(struct source_lines lines);
/* So does a statement that plainly works on whole arrays. */
statement_list fortran_loop_statements(struct source_lines lines, bool fixed_form);
