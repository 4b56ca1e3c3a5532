#include "inspect/text/statements.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define CONTINUATION_COLUMN 5 /* from 0, in fixed form */
#define NAME_LETTERS "abcdefghijklmnopqrstuvwxyz0123456789_"

struct open_loop {
	size_t statement;
	long label; /* of the statement that ends it, or 0 */
};

struct parser {
	statement_list statements;
	ARRAY(struct open_loop) open;
	ARRAY(char) text; /* of the statement so far: in lower case, without blanks, strings and comments */
	int first, last;  /* its lines */
	int directive;	  /* the line of the first one just before it, or 0 */
};

static bool skip(const char **text, const char *word)
{
	bool there = !strncmp(*text, word, strlen(word));

	*text += there ? strlen(word) : 0;
	return there;
}

static long take_label(const char **text)
{
	return isdigit((unsigned char)**text) ? strtol(*text, (char **)text, 10) : 0;
}

static const char *find_outside_brackets(const char *text, char wanted)
{
	for (int depth = 0; *text; text++) {
		if (*text == wanted && !depth)
			return text;
		depth += (*text == '(' || *text == '[') - (*text == ')' || *text == ']');
	}
	return NULL;
}

/* Blanks mean nothing in Fortran, so only the comma tells `do i=1,n` from an assignment to `doi`. */
static bool is_do(const char **text, long *label)
{
	const char *rest = *text;

	if (!skip(&rest, "do"))
		return false;
	*label = take_label(&rest);
	skip(&rest, ",");
	const char *equals = find_outside_brackets(rest, '=');
	if (equals)
		return find_outside_brackets(equals, ',') && !strstr(rest, "::");
	return !*rest || skip(&rest, "while(") || skip(&rest, "concurrent(");
}

static bool works_on_arrays(const char *text)
{
	static const char *const words[] = {"where",  "forall", "sum",	 "product", "maxval",	   "minval",
					    "maxloc", "minloc", "count", "matmul",  "dot_product", "norm2",
					    "any",    "all",	"merge", "spread",  "transpose",   "cshift"};

	if (strstr(text, "::") || !strchr(text, '='))
		return false;
	for (const char *at = text; *at;) {
		size_t length = strspn(at, NAME_LETTERS);

		for (size_t i = 0; at[length] == '(' && i < COUNT_OF(words); i++)
			if (strlen(words[i]) == length && !strncmp(at, words[i], length))
				return true;
		at += length ?: 1;
	}
	return strchr(text, ':');
}

static void add_statement(struct parser *parser)
{
	*ARRAY_PUSH(parser->statements) = (struct loop_statement){parser->first, parser->directive ?: parser->first,
								  parser->last, parser->last + 1, parser->last};
}

static void close_loop(struct parser *parser, bool is_only_an_end)
{
	struct loop_statement *loop = &parser->statements.items[parser->open.items[--parser->open.count].statement];

	loop->last = parser->last;
	loop->trailer = is_only_an_end ? parser->first : parser->last + 1;
}

static void end_statement(struct parser *parser)
{
	if (!parser->text.count)
		return;
	*ARRAY_PUSH(parser->text) = '\0';
	const char *text = parser->text.items;
	long label = take_label(&text), closing_label;
	const char *after_name = text + strspn(text, NAME_LETTERS);

	if (after_name[0] == ':' && after_name[1] != ':')
		text = after_name + 1;
	bool ends = !strncmp(text, "enddo", strlen("enddo")) && !strchr(text, '=');
	if (is_do(&text, &closing_label)) {
		*ARRAY_PUSH(parser->open) = (struct open_loop){parser->statements.count, closing_label};
		add_statement(parser);
	} else if (works_on_arrays(text)) {
		add_statement(parser);
	}
	if (ends && parser->open.count)
		close_loop(parser, true);
	while (label && parser->open.count && parser->open.items[parser->open.count - 1].label == label)
		close_loop(parser, !strcmp(text, "continue"));
	parser->text.count = parser->directive = 0;
}

/* Returns whether the statement goes on in the next line. */
static bool read_line(struct parser *parser, const char *at, int line)
{
	bool continues = false;

	for (char quote = 0; *at && (quote || *at != '!'); at++) {
		if (isspace((unsigned char)*at))
			continue;
		continues = *at == '&';
		if (quote || *at == '"' || *at == '\'') {
			quote = (char)(!quote ? *at : quote == *at ? 0 : quote);
		} else if (*at == ';') {
			end_statement(parser);
		} else if (!continues) {
			parser->first = parser->text.count ? parser->first : line;
			parser->last = line;
			*ARRAY_PUSH(parser->text) = (char)tolower((unsigned char)*at);
		}
	}
	return continues;
}

static void read_comment(struct parser *parser, const char *text, int line)
{
	const char *sentinel = text + 1;

	if (strncasecmp(sentinel, "$omp", 4) != 0 && strncasecmp(sentinel, "$acc", 4) != 0)
		return;
	end_statement(parser);
	sentinel += 4 + strspn(sentinel + 4, " \t");
	parser->directive = strncasecmp(sentinel, "end", 3) ? parser->directive ?: line : 0;
}

static bool continues_fixed_form(const char *text)
{
	return strspn(text, " ") == CONTINUATION_COLUMN && text[CONTINUATION_COLUMN] != '0';
}

statement_list fortran_loop_statements(struct source_lines lines, bool fixed_form)
{
	struct parser parser = {0};
	bool continues = false;

	for (int line = 1; line <= lines.count; line++) {
		const char *text = lines.text[line - 1], *start = text + strspn(text, " \t");

		if (!*start || *text == '#')
			continue;
		if (fixed_form && continues_fixed_form(text)) {
			read_line(&parser, start + 1, line);
		} else if (*start == '!' || (fixed_form && strchr("cC*", *text))) {
			read_comment(&parser, start, line);
		} else {
			if (!continues)
				end_statement(&parser);
			continues = read_line(&parser, start, line);
		}
	}
	end_statement(&parser);
	free(parser.open.items);
	free(parser.text.items);
	return parser.statements;
}
