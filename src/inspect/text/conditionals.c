#include "inspect/text/conditionals.h"

#include <stdlib.h>
#include <string.h>

#define NESTING_LIMIT 64

struct conditional {
	int start, branch; /* lines: of its #if, and of the directive that began the present branch */
	int kept, kept_end;
	bool kept_has_code;
	int code_before; /* lines with code before the present branch */
};

static bool is_directive(const char *line, const char *beginning)
{
	line += strspn(line, " \t");
	return *line == '#' && !strncmp(line + 1 + strspn(line + 1, " \t"), beginning, strlen(beginning));
}

static void end_branch(struct conditional *open, int line, int code_so_far)
{
	bool has_code = code_so_far > open->code_before;

	if (open->branch == open->start || (has_code && !open->kept_has_code)) {
		open->kept = open->branch;
		open->kept_end = line;
		open->kept_has_code = has_code;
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
		bool followed = depth && depth <= NESTING_LIMIT, ends = depth && is_directive(line, "endif");

		code += has_code[at];
		if (is_directive(line, "if") && depth++ < NESTING_LIMIT)
			open[depth - 1] = (struct conditional){at, at, .code_before = code};
		if (followed && (ends || is_directive(line, "el")))
			end_branch(&open[depth - 1], at, code);
		for (int i = followed && ends ? open[depth - 1].start : at; i < at; i++)
			if (i < open[depth - 1].kept || i > open[depth - 1].kept_end)
				lines.text[i] = "";
		depth -= ends;
	}
	return lines;
}
