/* A source file's lines, numbered as a compiler does. */
#pragma once

#include "base/memory.h"

#include <stdbool.h>

/* Zeroed is empty. */
struct source_text {
	char *bytes;
	ARRAY(const char *) lines;
};

void source_text_init(struct source_text *text, int file, size_t size);
void source_text_deinit(struct source_text *text);
/* A line, counted from 1, as clean text with its tabs turned into spaces. To free; NULL if there is no such line. */
char *source_text_line(const struct source_text *text, int number);
/* Whether a word stands by itself, in any letter case, in one of these lines. */
bool source_text_has(const struct source_text *text, const char *word, int first, int last);
