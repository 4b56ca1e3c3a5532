#include "ui/views/annotation_panes.h"

#include "ui/terminal/width.h"

#include <inttypes.h>
#include <string.h>

#define SHARE_WIDTH 6
#define SECONDS_WIDTH 7
#define MISS_WIDTH 6
#define KIND_WIDTH 7
#define LEAST_ASIDE_WIDTH 20
#define LEAST_TEXT_WIDTH 48 /* that an aside leaves to a long source line */
#define WIDTH_FOR_SECONDS 95
#define WIDTH_FOR_WHOLE_INDENTS 120
#define DEEP_INDENT 24 /* from which a narrow pane halves all indents */

/* Percentages of the function's time from which a line stands out. */
#define WARM 5
#define HOT 20

struct painter {
	const struct annotation *annotation;
	const struct listing *listing;
	const struct heat *heat;
	bool shows_seconds, halves_indents;
	int number_width; /* of a line number or an address */

	/* The line being drawn. */
	struct pen pen;
	bool selected;
};

static enum style style_for(const struct painter *painter, enum style usual)
{
	return painter->selected ? STYLE_SELECTED : usual;
}

static void put_figure(struct painter *painter, int width, enum style style, struct value value, enum unit unit,
		       int decimals)
{
	struct pen cell = pen_take(&painter->pen, width);

	if (value.number > 0)
		pen_put_right(&cell, style_for(painter, style),
			      figure_of(value, (struct format){NOTATION_SCREEN, unit, width - 1, decimals}).text);
}

static void put_warmth(struct painter *painter, struct warmth warmth)
{
	double to_percent = painter->heat->seconds > 0 ? 100 / painter->heat->seconds : 0;
	double percent = warmth.seconds * to_percent, missed = warmth.miss_seconds * to_percent;
	enum style style = percent >= HOT ? STYLE_ALARM : percent >= WARM ? STYLE_NOTICE : STYLE_PLAIN;

	put_figure(painter, SHARE_WIDTH, style, (struct value){.number = percent}, UNIT_PERCENT, 1);
	if (painter->shows_seconds)
		put_figure(painter, SECONDS_WIDTH, style, (struct value){.number = warmth.seconds}, UNIT_SECONDS, 3);
	put_figure(painter, MISS_WIDTH, missed >= WARM ? STYLE_ALARM : STYLE_PLAIN,
		   (struct value){.number = missed < 0.5 ? 0 : missed, .source = SOURCE_ESTIMATED}, UNIT_PERCENT, 0);
	pen_skip(&painter->pen, 1);
}

static void put_kind(struct painter *painter, int step)
{
	struct pen cell = pen_take(&painter->pen, KIND_WIDTH);

	if (step == NOWHERE)
		return;
	const struct operation *operation = &painter->listing->steps.items[step].operation;
	if (operation->bits)
		pen_print(&cell, style_for(painter, operation->scalar_float ? STYLE_NOTICE : STYLE_GOOD), "%s%u",
			  operation->scalar_float ? "scal" : "vec", operation->bits);
	else if (operation->flow == FLOW_ON && (operation->load_bytes || operation->store_bytes))
		pen_put(&cell, style_for(painter, STYLE_FAINT), operation->load_bytes ? "load" : "store");
}

static void put_loop_mark(struct painter *painter, bool above, bool inside, bool below)
{
	const char *mark = glyph("│", "|");

	if (above != below)
		mark = below ? glyph("┌", "/") : glyph("└", "\\");
	pen_put(&painter->pen, style_for(painter, STYLE_TITLE), inside ? mark : " ");
}

/* Marks what belongs to the selected line of the other side. */
static void put_number(struct painter *painter, const char *number, bool related)
{
	struct pen cell = pen_take(&painter->pen, painter->number_width);

	pen_put_right(&cell, style_for(painter, related ? STYLE_STRONG : STYLE_FAINT), number);
	pen_put(&painter->pen, style_for(painter, STYLE_STRONG), related ? glyph("▸", ">") : " ");
}

/* At the right end, as far as it leaves the text before it that many columns. */
static void put_aside(struct painter *painter, const char *text, int spared)
{
	struct pen aside = painter->pen;

	pen_skip(&aside, larger(spared + 2, pen_room(&aside) - text_width(text) - 1));
	if (pen_room(&aside) < smaller(text_width(text), LEAST_ASIDE_WIDTH))
		return;
	painter->pen.end = aside.column - 1;
	pen_put(&aside, style_for(painter, STYLE_LABEL), text);
}

/* What is inlined at a source row, going by its hottest instruction; NULL if nothing. */
static const struct section *inlined_at(const struct painter *painter, int row)
{
	int hottest = painter->heat->rows[row].hottest_step;

	if (hottest == NOWHERE)
		return NULL;
	const struct step *step = &painter->listing->steps.items[hottest];
	for (size_t i = 0; i + 1 < step->lines.count; i++)
		if (step->lines.items[i]->row == row)
			return step->lines.items[i + 1]->section;
	return NULL;
}

static void put_source_text(struct painter *painter, int index)
{
	const struct source_row *row = &painter->listing->rows.items[index];
	const struct source_file *file = row->section->file;
	const struct section *inlined = inlined_at(painter, index);
	bool shown = row->text && annotation_shows_text_of(painter->annotation, file);
	const char *text = shown ? row->text : "";

	if (painter->halves_indents)
		text += strspn(text, " ") / 2;
	if (inlined) {
		AUTO_FREE char *aside = string_format("inlines %s", inlined->name);

		put_aside(painter, aside, smaller(text_width(text), LEAST_TEXT_WIDTH));
	}
	pen_put(&painter->pen,
		style_for(painter, file->state != FILE_MATCHES ? STYLE_NOTICE
				   : row->has_code	       ? STYLE_PLAIN
							       : STYLE_FAINT),
		text);
}

static const char *remark_on(const struct source_file *file)
{
	if (file->state == FILE_MATCHES)
		return "";
	return file->state == FILE_NEWER || file->state == FILE_DIFFERS ? " (changed)" : " (missing)";
}

static char *title_of(const struct section *section, bool with_function)
{
	const struct source_file *file = section->file;

	if (!section->inlined && !with_function)
		return string_format("%s%s", file->name, remark_on(file));
	return string_format("%s%s: %s%s", file->name, remark_on(file), section->inlined ? "inlined " : "",
			     section->name);
}

static bool row_in_hot_loop(const struct painter *painter, int index)
{
	return index >= 0 && index < (int)painter->listing->rows.count && painter->heat->rows[index].in_hot_loop;
}

static void draw_source_row(struct painter *painter, int index)
{
	const struct source_row *row = &painter->listing->rows.items[index];
	const struct annotation *annotation = painter->annotation;
	const struct step *selected = &painter->listing->steps.items[annotation->panes[SIDE_ASSEMBLY].cursor];

	if (row->kind == ROW_HEADING) {
		AUTO_FREE char *title = title_of(row->section, true);

		pen_fill(painter->pen, style_for(painter, STYLE_FAINT), glyph("─", "-"));
		pen_skip(&painter->pen, 1);
		pen_print(&painter->pen, style_for(painter, STYLE_TITLE), " %s ", title);
		return;
	}
	AUTO_FREE char *number = row->kind == ROW_GAP ? string_copy(glyph("⋮", ":")) : string_format("%d", row->number);
	put_warmth(painter, painter->heat->rows[index].warmth);
	put_kind(painter, painter->heat->rows[index].typical_step);
	put_loop_mark(painter, row_in_hot_loop(painter, index - 1), row_in_hot_loop(painter, index),
		      row_in_hot_loop(painter, index + 1));
	put_number(painter, number, annotation->side == SIDE_ASSEMBLY && step_has_row(selected, index));
	put_source_text(painter, index);
}

static void put_origin(struct painter *painter, const struct step *step)
{
	const struct code_line *line = step_innermost_line(step);

	if (!line)
		return;
	AUTO_FREE char *place = code_line_name(line);
	AUTO_FREE char *both = string_format("%s %s", line->section->name, place);
	bool fits = text_width(step->text) + text_width(both) + 3 <= pen_room(&painter->pen);
	put_aside(painter, !line->section->inlined ? place : fits ? both : line->section->name, text_width(step->text));
}

static void draw_step(struct painter *painter, int index)
{
	const struct annotation *annotation = painter->annotation;
	const struct step *step = &painter->listing->steps.items[index];
	bool in_loop = listing_loop_holds(painter->listing, painter->heat->hot_loop, index);
	const struct listed_loop *loop = in_loop ? &painter->listing->loops.items[painter->heat->hot_loop] : NULL;
	bool related = annotation->side == SIDE_SOURCE && step_has_row(step, annotation->panes[SIDE_SOURCE].cursor);
	AUTO_FREE char *address = string_format("%" PRIx64, step->address);

	put_warmth(painter, painter->heat->steps[index]);
	put_kind(painter, index);
	put_loop_mark(painter, loop && index > loop->first, in_loop, loop && index < loop->last);
	put_number(painter, address, related);
	put_origin(painter, step);
	pen_put(&painter->pen,
		style_for(painter, related		     ? STYLE_STRONG
				   : step->operation.padding ? STYLE_FAINT
							     : STYLE_PLAIN),
		step->text);
}

static void put_heading(struct pen *pen, enum style style, int width, const char *text)
{
	struct pen cell = pen_take(pen, width);

	pen_put_right(&cell, style, text);
}

static char *pane_title(const struct painter *painter, enum side side)
{
	const struct heat *heat = painter->heat;

	if (side == SIDE_SOURCE)
		return title_of(painter->listing->rows.items[painter->annotation->panes[side].cursor].section, false);
	if (heat->hot_loop == NOWHERE)
		return string_copy("Assembly");
	const struct listed_loop *loop = &painter->listing->loops.items[heat->hot_loop];
	return string_format("Assembly; %s loop: %d instructions, %.0f%%",
			     painter->annotation->chosen_loop ? "this" : "hottest", loop->size,
			     heat->seconds > 0 ? 100 * heat->loop_seconds / heat->seconds : 0);
}

static void draw_headings(const struct painter *painter, struct pen pen, enum side side)
{
	enum style style = side == painter->annotation->side ? STYLE_SORTED : STYLE_HEADING;
	AUTO_FREE char *title = pane_title(painter, side);

	pen_fill(pen, style, " ");
	put_heading(&pen, style, SHARE_WIDTH, "TIME%");
	if (painter->shows_seconds)
		put_heading(&pen, style, SECONDS_WIDTH, "TIME");
	put_heading(&pen, style, MISS_WIDTH, "MISS%");
	pen_print(&pen, style, " %-*s %*s %s", KIND_WIDTH, "KIND", painter->number_width, "", title);
}

static void measure_columns(struct painter *painter, enum side side, int width)
{
	const struct listing *listing = painter->listing;

	painter->shows_seconds = width >= WIDTH_FOR_SECONDS;
	if (side == SIDE_ASSEMBLY) {
		painter->number_width =
			snprintf(NULL, 0, "%" PRIx64, listing->steps.items[listing->steps.count - 1].address);
		return;
	}
	ARRAY_FOR_EACH (row, listing->rows) {
		painter->number_width = larger(painter->number_width, snprintf(NULL, 0, "%d", row->number));
		painter->halves_indents |= row->text && row->has_code && width < WIDTH_FOR_WHOLE_INDENTS &&
					   strspn(row->text, " ") >= DEEP_INDENT;
	}
}

struct span {
	int first, last;
};

/* The hottest loop, if the cursor is in it; otherwise just the cursor. */
static struct span span_to_show(const struct painter *painter, enum side side, int cursor)
{
	struct span span = {cursor, cursor};

	if (side == SIDE_SOURCE) {
		while (row_in_hot_loop(painter, span.first - 1))
			span.first--;
		while (row_in_hot_loop(painter, span.last + 1))
			span.last++;
	} else if (painter->heat->hot_loop != NOWHERE) {
		const struct listed_loop *loop = &painter->listing->loops.items[painter->heat->hot_loop];

		span = cursor >= loop->first && cursor <= loop->last ? (struct span){loop->first, loop->last} : span;
	}
	return span;
}

static void scroll(const struct painter *painter, struct pane *pane, enum side side)
{
	if (pane->recentre) {
		struct span span = span_to_show(painter, side, pane->cursor);
		int spare = pane->height - (span.last - span.first + 1);

		pane->top = spare >= 0
				    ? span.first - (spare + 1) / 2
				    : clamp(pane->cursor - pane->height / 2, span.first, span.last + 1 - pane->height);
		pane->recentre = false;
	}
	pane->top = clamp(pane->top, pane->cursor - pane->height + 1, pane->cursor);
	pane->top = clamp(pane->top, 0, annotation_length(painter->annotation, side) - pane->height);
}

static struct pen pen_between(struct area area, int line, int start, int end)
{
	struct pen pen = area_pen(area, line);

	pen_skip(&pen, start);
	return pen_take(&pen, end - start);
}

void annotation_draw_pane(struct annotation *annotation, enum side side, struct area area, int start, int end)
{
	struct painter painter = {.annotation = annotation, .listing = annotation->listing, .heat = &annotation->heat};
	struct pane *pane = &annotation->panes[side];

	measure_columns(&painter, side, end - start);
	draw_headings(&painter, pen_between(area_take_top(&area, area.height > 1), 0, start, end), side);
	pane->first_line = area.top;
	pane->height = area.height;
	pane->start = start;
	pane->end = end;
	scroll(&painter, pane, side);
	for (int line = 0; line < area.height && pane->top + line < annotation_length(annotation, side); line++) {
		painter.pen = pen_between(area, line, start, end);
		painter.selected = side == annotation->side && pane->top + line == pane->cursor;
		if (painter.selected)
			pen_fill(painter.pen, STYLE_SELECTED, " ");
		(side == SIDE_SOURCE ? draw_source_row : draw_step)(&painter, pane->top + line);
	}
}
