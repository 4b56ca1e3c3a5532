/* Text wrapped to a width, to draw as it is or to scroll through. */
#pragma once

#include "base/memory.h"
#include "ui/state/keys.h"
#include "ui/terminal/canvas.h"

#define PAGE_MARGIN 1
#define TERM_INDENT 15 /* in the help */

struct page_line {
	char *term; /* stands in the indent; may be NULL */
	char *text;
	int indent;
	enum style style;
};

/* Zeroed is empty. Call page_restart() before adding to it. */
struct page {
	ARRAY(struct page_line) lines;
	int width;
	int top, height; /* the first line shown, and how many were */
};

void page_deinit(struct page *page);
void page_restart(struct page *page, int width); /* drops the lines, but keeps the place */
void page_add(struct page *page, enum style style, const char *text);
/* A term, with its text hanging at the indent. */
void page_define(struct page *page, const char *term, int indent, enum style style, const char *text);
void page_define_all(struct page *page, const char *const terms[][2], size_t count); /* at TERM_INDENT */
void page_add_title(struct page *page, const char *title);
int page_length(const struct page *page);

void page_draw(struct page *page, struct area area);
/* Under a heading that says how far the user has scrolled. */
void page_draw_titled(struct page *page, struct area area, const char *title);
void page_scroll(struct page *page, enum command command);
