#include "inspect/text/statements.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#define NESTING_LIMIT 64     /* of statements without braces */
#define STATEMENT_LIMIT 2000 /* tokens outside brackets */
#define CHARACTER_LIMIT 10   /* bytes in a character constant, which tells it from a lifetime in Rust */

/* Punctuation stands for itself. */
enum { WORD = 256, FOR, WHILE, DO, LOOP, IF, ELSE, SWITCH, OTHER_KEYWORD, TRAILING_WHILE, END };

struct token {
	int kind, line;
	int directive; /* the line of the first #pragma just before it, or 0 */
	int partner;   /* of an opening bracket */
};

struct lexer {
	ARRAY(struct token) tokens;
	ARRAY(int) brackets;
	const char *closer; /* of the comment or raw string that is open, or NULL */
	int directive;
};

static int kind_of_word(const char *word, size_t length)
{
	static const struct {
		const char *word;
		int kind;
	} keywords[] = {{"for", FOR},
			{"while", WHILE},
			{"do", DO},
			{"loop", LOOP},
			{"if", IF},
			{"else", ELSE},
			{"switch", SWITCH},
			{"catch", OTHER_KEYWORD},
			{"return", OTHER_KEYWORD},
			{"match", OTHER_KEYWORD},
			{"__attribute__", OTHER_KEYWORD},
			{"alignas", OTHER_KEYWORD},
			{"decltype", OTHER_KEYWORD},
			{"typeof", OTHER_KEYWORD},
			{"__typeof__", OTHER_KEYWORD}};

	for (size_t i = 0; i < COUNT_OF(keywords); i++)
		if (*keywords[i].word == *word && !strncmp(keywords[i].word, word, length) && !keywords[i].word[length])
			return keywords[i].kind;
	return WORD;
}

static void add_token(struct lexer *lexer, int kind, int line)
{
	int index = (int)lexer->tokens.count;

	*ARRAY_PUSH(lexer->tokens) = (struct token){kind, line, lexer->directive, index};
	lexer->directive = 0;
	if (kind == '(' || kind == '[' || kind == '{')
		*ARRAY_PUSH(lexer->brackets) = index;
	else if ((kind == ')' || kind == ']' || kind == '}') && lexer->brackets.count)
		lexer->tokens.items[lexer->brackets.items[--lexer->brackets.count]].partner = index;
}

static const char *after_quoted(const char *start)
{
	const char *at = start + 1;

	while (*at && *at != *start && (*start == '"' || at - start < CHARACTER_LIMIT))
		at += at[0] == '\\' && at[1] ? 2 : 1;
	return *at == *start ? at + 1 : *start == '"' ? at : start + 1;
}

static size_t word_length(const char *text)
{
	size_t length = 0;

	while (isalnum((unsigned char)text[length]) || text[length] == '_' || (text[length] & 0x80) ||
	       (text[length] == '\'' && isdigit((unsigned char)*text)))
		length++;
	return length;
}

/* A directive gives no tokens, but may open a comment. */
static void read_line(struct lexer *lexer, const char *at, int line, bool in_directive)
{
	while (*at) {
		if (lexer->closer) {
			if (!(at = strstr(at, lexer->closer)))
				return;
			at += strlen(lexer->closer);
			lexer->closer = NULL;
		} else if (at[0] == '/' && at[1] == '/') {
			return;
		} else if ((at[0] == '/' && at[1] == '*') || !strncmp(at, "R\"(", 3)) {
			lexer->closer = *at == '/' ? "*/" : ")\"";
			at += 2;
		} else if (*at == '"' || *at == '\'') {
			at = after_quoted(at);
		} else {
			size_t length = word_length(at);

			if (!in_directive && !isspace((unsigned char)*at))
				add_token(lexer, length ? kind_of_word(at, length) : *at, line);
			at += length ?: 1;
		}
	}
}

static void read_tokens(struct lexer *lexer, struct source_lines lines)
{
	bool continued = false;

	for (int line = 1; line <= lines.count; line++) {
		const char *text = lines.text[line - 1] + strspn(lines.text[line - 1], " \t");
		bool in_directive = continued || (*text == '#' && !lexer->closer);

		if (in_directive && !continued && !lexer->directive && strstr(text, "pragma"))
			lexer->directive = line;
		continued = in_directive && *text && text[strlen(text) - 1] == '\\';
		read_line(lexer, text, line, in_directive);
	}
	/* Two, so that the token after any real one's can be looked at. */
	add_token(lexer, END, lines.count);
	add_token(lexer, END, lines.count);
}

static bool closes(int kind)
{
	return kind == '}' || kind == ')' || kind == ']' || kind == END;
}

/* The first token of that kind outside brackets, or else the last before the block ends. */
static int find(const struct token *tokens, int at, int kind)
{
	for (int seen = 0; tokens[at].kind != kind && seen < STATEMENT_LIMIT; seen++) {
		if (closes(tokens[at].kind))
			return at - 1;
		at = tokens[at].partner + 1;
	}
	return tokens[at].kind == END ? at - 1 : at;
}

/* Go and Rust have no parentheses there. */
static int end_of_header(const struct token *tokens, int keyword)
{
	int at = keyword + 1;

	if (tokens[keyword].kind == DO)
		return keyword;
	if (tokens[at].kind == WORD && tokens[at + 1].kind == '(' && tokens[keyword].kind == IF)
		at++; /* if constexpr */
	if (tokens[at].kind == '(')
		return tokens[at].partner;
	at = find(tokens, at, '{');
	return tokens[at].kind == '{' ? at - 1 : at;
}

static bool is_macro_with_body(const struct token *tokens, int at)
{
	int before = at ? tokens[at - 1].kind : END;

	if (tokens[at].kind != WORD || tokens[at + 1].kind != '(' ||
	    !(before == ';' || before == '{' || before == '}' || before == ')' || before == ELSE))
		return false;
	int after = tokens[tokens[at + 1].partner + 1].kind;
	return after == '{' || (after >= WORD && after < END);
}

static bool begins_loop(const struct token *tokens, int at)
{
	int kind = tokens[at].kind;

	return kind == FOR || kind == WHILE || kind == DO || (kind == LOOP && tokens[at + 1].kind == '{') ||
	       is_macro_with_body(tokens, at);
}

static int end_of_statement(const struct token *tokens, int at, int depth)
{
	int kind = tokens[at].kind;

	if (kind == '{')
		return tokens[at].partner;
	if (depth > NESTING_LIMIT || !(kind == IF || kind == SWITCH || begins_loop(tokens, at)))
		return find(tokens, at, ';');
	int end = end_of_statement(tokens, end_of_header(tokens, at) + 1, depth + 1);
	if (kind == IF && tokens[end + 1].kind == ELSE)
		return end_of_statement(tokens, end + 2, depth + 1);
	return kind == DO ? find(tokens, end + 1, ';') : end;
}

static struct loop_statement statement_at(struct token *tokens, int at)
{
	int last = tokens[end_of_statement(tokens, at, 0)].line;
	struct loop_statement statement = {tokens[at].line, tokens[at].directive ?: tokens[at].line,
					   tokens[end_of_header(tokens, at)].line, last + 1, last};
	struct token *trailer = tokens[at].kind == DO ? &tokens[end_of_statement(tokens, at + 1, 0) + 1] : NULL;

	if (trailer && trailer->kind == WHILE) {
		trailer->kind = TRAILING_WHILE;
		statement.trailer = trailer->line;
	}
	return statement;
}

statement_list c_loop_statements(struct source_lines lines)
{
	struct lexer lexer = {0};
	statement_list statements = {0};

	read_tokens(&lexer, lines);
	for (int at = 0; lexer.tokens.items[at].kind != END; at++)
		if (begins_loop(lexer.tokens.items, at))
			*ARRAY_PUSH(statements) = statement_at(lexer.tokens.items, at);
	free(lexer.tokens.items);
	free(lexer.brackets.items);
	return statements;
}
