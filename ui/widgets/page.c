#include "ui/widgets/page.h"

#include "ui/terminal/width.h"
#include "ui/widgets/rule.h"

#include <stdlib.h>
#include <string.h>

void page_restart(struct page *page, int width)
{
	ARRAY_FOR_EACH (line, page->lines) {
		free(line->term);
		free(line->text);
	}
	page->lines.count = 0;
	page->width = width;
}

void page_deinit(struct page *page)
{
	page_restart(page, 0);
	free(page->lines.items);
}

static void add_line(struct page *page, const char *term, int indent, enum style style, const char *text, size_t size)
{
	while (size && text[size - 1] == ' ')
		size--;
	*ARRAY_PUSH(page->lines) = (struct page_line){term ? string_copy(term) : NULL,
						      string_format("%.*s", (int)size, text), indent, style};
}

void page_define(struct page *page, const char *term, int indent, enum style style, const char *text)
{
	if (term && indent > page->width / 2) {
		add_line(page, term, page->width, style, "", 0);
		term = NULL;
	}
	if (indent > page->width / 2)
		indent = 1;
	do {
		size_t size = text_fit_words(text, page->width - PAGE_MARGIN - indent);

		add_line(page, term, indent, style, text, size);
		text += size;
		term = NULL;
	} while (*text);
}

void page_add(struct page *page, enum style style, const char *text)
{
	page_define(page, NULL, 0, style, text);
}

void page_add_title(struct page *page, const char *title)
{
	if (page_length(page))
		page_add(page, STYLE_PLAIN, "");
	page_add(page, STYLE_TITLE, title);
}

void page_define_all(struct page *page, const char *const terms[][2], size_t count)
{
	for (size_t i = 0; i < count; i++)
		page_define(page, terms[i][0], TERM_INDENT, STYLE_PLAIN, terms[i][1]);
}

int page_length(const struct page *page)
{
	return (int)page->lines.count;
}

static void place(struct page *page, int top)
{
	page->top = clamp(top, 0, page_length(page) - page->height);
}

void page_draw(struct page *page, struct area area)
{
	page->height = area.height;
	place(page, page->top);
	for (int i = 0; i < area.height && page->top + i < page_length(page); i++) {
		const struct page_line *line = &page->lines.items[page->top + i];
		struct pen pen = area_pen(area, i);

		pen_skip(&pen, PAGE_MARGIN);
		struct pen indent = pen_take(&pen, line->indent);
		if (line->term)
			pen_put(&indent, STYLE_STRONG, line->term);
		pen_put(&pen, line->style, line->text);
	}
}

void page_draw_titled(struct page *page, struct area area, const char *title)
{
	struct pen heading = area_pen(area_take_top(&area, area.height > 1), 0);

	page_draw(page, area);
	AUTO_FREE char *place = string_format("lines %d-%d of %d", page->top + 1,
					      smaller(page->top + area.height, page_length(page)), page_length(page));
	draw_heading(heading, title, place);
}

void page_scroll(struct page *page, enum command command)
{
	int lines;

	if (command_distance(command, page->height, &lines))
		place(page, page->top + lines);
}
