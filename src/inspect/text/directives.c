#include "inspect/text/directives.h"

#include <fnmatch.h>
#include <string.h>

#define SEARCHED_LINES 1000
#define CONTINUATION_LIMIT 255 /* Fortran's own */
#define NAME_BYTES_LIMIT 60

static bool line_matches(const struct source_text *text, int number, const char *pattern)
{
	AUTO_FREE char *line = source_text_line(text, number);

	return line && !fnmatch(pattern, line, FNM_EXTMATCH | FNM_CASEFOLD);
}

/* Fixed form marks the later line, in its sixth column; free form ends the earlier one with an ampersand. */
static bool continues_directive(const struct source_text *text, int number)
{
	return line_matches(text, number, "[c*!]$omp[! 0]*") || line_matches(text, number, "*( )!$omp&*") ||
	       line_matches(text, number - 1, "*( )!$omp*&*");
}

int directive_first_line(const struct source_text *text, int number)
{
	for (int i = 0; i < CONTINUATION_LIMIT && number > 1 && continues_directive(text, number); i++)
		number--;
	return number;
}

int directive_near(const struct source_text *text, const char *construct, int number, int first, int last)
{
	AUTO_FREE char *pattern = string_format("*( )@(#*( )pragma+( )|[c*!]$)omp+( )%s*", construct);

	for (int step = 0; step < SEARCHED_LINES; step++) {
		int line = number + (step % 2 ? (step + 1) / 2 : -step / 2);

		if (line >= first && line <= last && line_matches(text, line, pattern))
			return line;
	}
	return 0;
}

/* What stands in the brackets that follow the word. */
static char *argument_of(const char *line, const char *word)
{
	const char *at = strcasestr(line, word);

	if (!at)
		return NULL;
	at += strlen(word);
	at += strspn(at, " ");
	if (*at++ != '(')
		return NULL;
	at += strspn(at, " &");
	int length = 0;
	for (int depth = 0; at[length] != ')' || depth; length++) {
		if (!at[length] || length == NAME_BYTES_LIMIT)
			return NULL;
		depth += (at[length] == '(') - (at[length] == ')');
	}
	while (length && at[length - 1] == ' ')
		length--;
	return length ? string_format("%.*s", length, at) : NULL;
}

char *lock_named_at(const struct source_text *text, int number)
{
	AUTO_FREE char *line = source_text_line(text, number);

	if (!line)
		return NULL;
	return argument_of(line, "omp_set_lock") ?: argument_of(line, "omp_set_nest_lock") ?: argument_of(line, " critical");
}
