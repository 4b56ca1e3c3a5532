#include "ui/terminal/canvas.h"

#include "ui/terminal/width.h"

#include <ctype.h>
#include <curses.h>
#include <langinfo.h>
#include <math.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#define DEFAULT (-1)

/* No text is white, yellow or black on the default background, which may be dark or light. */
static const struct look {
	short foreground, background;
	attr_t with_color, without_color;
} looks[STYLE_COUNT] = {
	[STYLE_PLAIN] = {DEFAULT, DEFAULT, A_NORMAL, A_NORMAL},
	[STYLE_STRONG] = {DEFAULT, DEFAULT, A_BOLD, A_BOLD},
	[STYLE_FAINT] = {DEFAULT, DEFAULT, A_DIM, A_DIM},
	[STYLE_LABEL] = {COLOR_CYAN, DEFAULT, A_NORMAL, A_NORMAL},
	[STYLE_TITLE] = {COLOR_CYAN, DEFAULT, A_BOLD, A_BOLD},
	[STYLE_GOOD] = {COLOR_GREEN, DEFAULT, A_NORMAL, A_NORMAL},
	[STYLE_NOTICE] = {COLOR_MAGENTA, DEFAULT, A_NORMAL, A_NORMAL},
	[STYLE_ALARM] = {COLOR_RED, DEFAULT, A_BOLD, A_BOLD},
	[STYLE_HEADING] = {COLOR_BLACK, COLOR_GREEN, A_NORMAL, A_REVERSE},
	[STYLE_SORTED] = {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE | A_BOLD},
	[STYLE_SELECTED] = {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE | A_BOLD},
	[STYLE_BUTTON] = {COLOR_BLACK, COLOR_CYAN, A_NORMAL, A_REVERSE},
	[STYLE_BANNER] = {COLOR_BLACK, COLOR_YELLOW, A_NORMAL, A_REVERSE | A_BOLD},
};

static short pair_of(enum style style)
{
	return (short)(style + 1);
}

void canvas_init(struct canvas *canvas, bool color)
{
	canvas->color = color && has_colors() && start_color() == OK && use_default_colors() == OK;
	for (enum style style = 0; canvas->color && style < STYLE_COUNT; style++)
		init_pair(pair_of(style), looks[style].foreground, looks[style].background);
}

struct area canvas_begin(const struct canvas *canvas)
{
	erase();
	return (struct area){.canvas = canvas, .height = getmaxy(stdscr), .width = getmaxx(stdscr)};
}

void canvas_show(void)
{
	move(getmaxy(stdscr) - 1, 0);
	refresh();
}

const char *glyph(const char *unicode, const char *ascii)
{
	return strcmp(nl_langinfo(CODESET), "UTF-8") == 0 ? unicode : ascii;
}

struct area area_take_top(struct area *area, int height)
{
	struct area taken = *area;

	taken.height = clamp(height, 0, area->height);
	area->top += taken.height;
	area->height -= taken.height;
	return taken;
}

struct area area_take_bottom(struct area *area, int height)
{
	struct area taken = *area;

	*area = area_take_top(&taken, taken.height - height);
	return taken;
}

struct pen area_pen(struct area area, int line)
{
	bool inside = line >= 0 && line < area.height;

	return (struct pen){.canvas = area.canvas, .row = area.top + line, .end = inside ? area.width : 0};
}

int pen_room(const struct pen *pen)
{
	return pen->end - pen->column;
}

void pen_skip(struct pen *pen, int width)
{
	pen->column += clamp(width, 0, pen_room(pen));
}

struct pen pen_take(struct pen *pen, int width)
{
	struct pen taken = *pen;

	pen_skip(pen, width);
	taken.end = pen->column;
	return taken;
}

static void put_cluster(struct pen *pen, enum style style, const struct cluster *cluster)
{
	bool color = pen->canvas->color;
	cchar_t cell;

	setcchar(&cell, cluster->characters, color ? looks[style].with_color : looks[style].without_color,
		 color ? pair_of(style) : 0, NULL);
	mvadd_wch(pen->row, pen->column, &cell);
	pen->column += cluster->width;
}

/* Its first digits would read as another number. */
static bool starts_number_that_is_cut(const char *text, int room)
{
	int digits = (int)strspn(text, "0123456789.");

	return isdigit((unsigned char)*text) && digits + (text[digits] != '\0') > room;
}

void pen_put(struct pen *pen, enum style style, const char *text)
{
	for (const char *start = text; *text && pen_room(pen) > 0;) {
		struct cluster cluster = cluster_at(text);

		if ((text == start || !isalnum((unsigned char)text[-1])) &&
		    starts_number_that_is_cut(text, pen_room(pen))) {
			pen_fill(pen_take(pen, 1), style, glyph("…", ">"));
			pen_skip(pen, pen_room(pen));
			return;
		}
		text += cluster.size;
		if (cluster.width + (*text != '\0') > pen_room(pen)) {
			pen_fill(pen_take(pen, pen_room(pen)), style, glyph("…", ">"));
			return;
		}
		put_cluster(pen, style, &cluster);
	}
}

void pen_print(struct pen *pen, enum style style, const char *format, ...)
{
	va_list arguments;
	char *text;

	va_start(arguments, format);
	int length = vasprintf(&text, format, arguments);
	va_end(arguments);
	if (length < 0)
		return;
	pen_put(pen, style, text);
	free(text);
}

void pen_put_right(struct pen *pen, enum style style, const char *text)
{
	pen_skip(pen, pen_room(pen) - text_width(text));
	pen_put(pen, style, text);
}

void pen_fill(struct pen pen, enum style style, const char *character)
{
	struct cluster cluster = cluster_at(character);

	while (pen_room(&pen) >= cluster.width)
		put_cluster(&pen, style, &cluster);
}

void pen_bar(struct pen pen, enum style style, double share)
{
	int halves = (int)lround(fmin(fmax(share, 0), 1) * 2 * pen_room(&pen));

	pen_fill(pen_take(&pen, halves / 2), style, glyph("━", "="));
	pen_fill(pen_take(&pen, halves % 2), style, glyph("╸", "-"));
}
