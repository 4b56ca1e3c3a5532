/* Fitting text to the report's width. */
#pragma once

#include <stdio.h>

#define REPORT_WIDTH 80
#define ELLIPSIS "..."

int prose_width(const char *text); /* in terminal columns */
/* A new string of at most that many columns, ending in "..." if it was cut. */
char *prose_clipped(const char *text, int columns);
char *prose_clipped_with(const char *text, int columns, const char *ellipsis);
/* A new string, as "Mon Feb 19 04:43:34 2018 JST", or "n/a" for 0. */
char *prose_date(double seconds);
/* Prints a paragraph after a two-column margin. No line breaks inside a command or starts like a PROGINF line. */
void prose_print(FILE *stream, char bullet, const char *text);
