#include "inspect/text/conditionals.h"

#include <stdlib.h>
#include <string.h>

#define NESTING_LIMIT 64

enum support { NONE_YET, SELDOM_COMPILED, OFTEN_COMPILED, HAS_CODE };

struct conditional {
	int start, branch; /* lines: of its #if, and of the directive that began the present branch */
	int kept, kept_end;
	enum support support; /* for the branch that is kept */
	int code_before;      /* lines with code before the present branch */
};

/* What follows, or NULL if it is not that directive. */
static const char *after_directive(const char *line, const char *beginning)
{
	line += strspn(line, " \t");
	if (*line != '#')
		return NULL;
	line += 1 + strspn(line + 1, " \t");
	return strncmp(line, beginning, strlen(beginning)) ? NULL : line + strlen(beginning);
}

/* A name is seldom defined, unless it is one of the compiler's. */
static enum support guess_from(const char *directive)
{
	const char *name = after_directive(directive, "ifdef");

	return after_directive(directive, "if 0") || (name && name[strspn(name, " \t")] != '_') ? SELDOM_COMPILED
												: OFTEN_COMPILED;
}

static void end_branch(struct conditional *open, struct source_lines lines, int line, int code_so_far)
{
	enum support support = code_so_far > open->code_before ? HAS_CODE : guess_from(lines.text[open->branch]);

	if (support > open->support) {
		open->kept = open->branch;
		open->kept_end = line;
		open->support = support;
	}
	open->branch = line;
	open->code_before = code_so_far;
}

struct source_lines conditionals_resolve(const struct source_text *text, const bool *has_code)
{
	struct source_lines lines = {reallocate(NULL, text->lines.count, sizeof(char *)), (int)text->lines.count};
	struct conditional open[NESTING_LIMIT];
	int depth = 0, code = 0;

	for (int at = 0; at < lines.count; at++) {
		const char *line = lines.text[at] = text->lines.items[at];
		bool followed = depth && depth <= NESTING_LIMIT, ends = depth && after_directive(line, "endif");

		code += has_code[at];
		if (after_directive(line, "if") && depth++ < NESTING_LIMIT)
			open[depth - 1] = (struct conditional){at, at, .code_before = code};
		if (followed && (ends || after_directive(line, "el")))
			end_branch(&open[depth - 1], lines, at, code);
		for (int i = followed && ends ? open[depth - 1].start : at; i < at; i++)
			if (i < open[depth - 1].kept || i > open[depth - 1].kept_end)
				lines.text[i] = "";
		depth -= ends;
	}
	return lines;
}
