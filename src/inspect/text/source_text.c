#include "inspect/text/source_text.h"

#include "base/text.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>
#include <sys/param.h>
#include <unistd.h>
#include <uniwidth.h>

#define TAB_WIDTH 8
#define LONGEST_LINE 1000 /* bytes; more than any screen shows */
#define BYTE_ORDER_MARK "\xef\xbb\xbf"

void source_text_init(struct source_text *text, int file, size_t size)
{
	*text = (struct source_text){.bytes = allocate(size + 1)};
	ssize_t length = pread(file, text->bytes, size, 0);
	char *at = text->bytes, *end = at + MAX(length, 0);

	if (!strncmp(at, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		at += strlen(BYTE_ORDER_MARK);
	while (at < end) {
		*ARRAY_PUSH(text->lines) = at;
		while (at < end && *at != '\n' && *at != '\r')
			at++;
		size_t ending = at[0] == '\r' && at[1] == '\n' ? 2 : 1;
		*at = '\0';
		at += ending;
	}
}

void source_text_deinit(struct source_text *text)
{
	free(text->bytes);
	free(text->lines.items);
}

char *source_text_line(const struct source_text *text, int number)
{
	if (number < 1 || (size_t)number > text->lines.count)
		return NULL;
	AUTO_FREE char *line = string_format("%.*s", LONGEST_LINE, text->lines.items[number - 1]);
	struct text_buffer expanded;
	FILE *stream = text_buffer_open(&expanded);
	int column = 0;

	for (char *rest = line; rest;) {
		AUTO_FREE char *piece = text_clean(strsep(&rest, "\t"));

		column += u8_strwidth((const uint8_t *)piece, "UTF-8");
		int spaces = rest ? TAB_WIDTH - column % TAB_WIDTH : 0;
		fprintf(stream, "%s%*s", piece, spaces, "");
		column += spaces;
	}
	return text_buffer_close(&expanded);
}

static bool is_part_of_word(char character)
{
	return isalnum((unsigned char)character) || character == '_';
}

bool source_text_has(const struct source_text *text, const char *word, int first, int last)
{
	for (int number = MAX(first, 1); *word && number <= last && (size_t)number <= text->lines.count; number++) {
		const char *line = text->lines.items[number - 1];

		for (const char *at = line; (at = strcasestr(at, word)); at++)
			if ((at == line || !is_part_of_word(at[-1])) && !is_part_of_word(at[strlen(word)]))
				return true;
	}
	return false;
}
