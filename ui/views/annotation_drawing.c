#include "ui/views/annotation_drawing.h"

#include "ui/views/annotation_panes.h"
#include "ui/widgets/format.h"
#include "ui/widgets/rule.h"

#include <math.h>

#define WIDTH_FOR_SIDE_BY_SIDE 150
#define LEAST_PANE_LINES 4 /* with its heading */
#define LEAST_NAME_WIDTH 20
#define WAITING_SHARE 0.2 /* of its own time, from which a line is said to wait for memory */
#define FEW_SAMPLES 100

void annotation_draw_title(const struct annotation *annotation, const struct scene *scene, struct pen pen)
{
	const struct heat *heat = &annotation->heat;
	const char *module = inspection_module(annotation->inspection);
	const char *flags =
		annotation->listing && !annotation->listing->flags.from_code ? annotation->listing->flags.text : NULL;
	AUTO_FREE char *name = format_name(scene_name(scene, inspection_name(annotation->inspection)),
					   larger(pen_room(&pen) / 2, LEAST_NAME_WIDTH));
	AUTO_FREE char *title =
		string_format("%s%s%s%s%s", name, *module ? " in " : "", module, flags ? ", built " : "", flags ?: "");
	AUTO_FREE char *figures = string_format(
		"%s, %.0f samples%s", figure_in_sentence((struct value){.number = heat->seconds}, UNIT_SECONDS).text,
		heat->samples, annotation->from_thread && map_count(&scene->whole->threads) > 1 ? ", all threads" : "");

	draw_rule(pen, title, heat->samples > 0 ? figures : "");
}

static void warn_of_files(const struct annotation *annotation, struct page *page, enum file_state state,
			  const char *trouble, const char *remedy)
{
	int count;
	const struct source_file *file = annotation_files_in(annotation, state, &count);

	if (!file)
		return;
	AUTO_FREE char *others = count > 1 ? string_format(" (and %d more)", count - 1) : string_copy("");
	AUTO_FREE char *text = string_format("%s%s %s. %s", file->path, others, trouble, remedy);
	page_add(page, state == FILE_NEWER || state == FILE_DIFFERS ? STYLE_ALARM : STYLE_NOTICE, text);
}

static void compose_warnings(const struct annotation *annotation, struct page *page)
{
	const struct heat *heat = &annotation->heat;
	const char *if_changed = annotation->shows_changed_source ? "Its times may stand at the wrong lines."
								  : "Build and measure again; v shows it anyway.";

	if (annotation->listing->problem)
		page_add(page, STYLE_NOTICE, annotation->listing->problem);
	warn_of_files(annotation, page, FILE_DIFFERS, "is not the text that was compiled", if_changed);
	warn_of_files(annotation, page, FILE_NEWER, "was changed after the build", if_changed);
	warn_of_files(annotation, page, FILE_MISSING, "is missing or unreadable",
		      "Run pftop in a directory that holds the sources.");
	warn_of_files(annotation, page, FILE_TOO_LARGE, "is too large to read", "The limit is 64 MB.");
	if (annotation->listing->steps.count && heat->unlisted_seconds > 0) {
		AUTO_FREE char *text =
			string_format("%.1f%% of its time is in code not listed here: another file, build or copy.",
				      100 * heat->unlisted_seconds / heat->seconds);

		page_add(page, STYLE_NOTICE, text);
	}
}

static void compose_advice(const struct annotation *annotation, const struct scene *scene, const struct advice *of_loop,
			   struct page *page)
{
	const struct function *function = inspection_function(annotation->inspection, scene->shown);
	struct advice advice = of_loop	  ? *of_loop
			       : function ? advice_for_function(scene->shown, function, &function->tally)
					  : (struct advice){0};
	AUTO_FREE char *text = advice.kind ? advice_text(&advice, (struct advice_wording){0}) : NULL;

	if (text)
		page_add(page, STYLE_STRONG, text);
	else if (annotation->heat.samples < FEW_SAMPLES && scene->shown != scene->whole)
		page_add(page, STYLE_FAINT,
			 annotation->heat.samples > 0 ? "Few samples lately; c shows the whole run."
						      : "No samples lately; c shows the whole run.");
}

static void put_share(struct pen *pen, const struct heat *heat, double seconds)
{
	if (seconds <= 0 || heat->samples <= 0)
		return;
	double share = fmin(seconds / heat->seconds, 1);
	AUTO_FREE char *text = format_with_error(
		(struct value){.number = 100 * share, .error = 100 * Z_95 * sqrt(share * (1 - share) / heat->samples)},
		UNIT_PERCENT);
	pen_print(pen, STYLE_PLAIN, " %s ", text);
}

static void put_operation(struct pen *pen, const struct operation *operation, struct warmth warmth)
{
	if (operation->scalar_float)
		pen_print(pen, STYLE_NOTICE, " scalar, %u bits ", operation->bits);
	else if (operation->bits)
		pen_print(pen, STYLE_GOOD, " vector, %u x %u bits ", operation->elements,
			  operation->bits / operation->elements);
	if (operation->load_bytes)
		pen_print(pen, STYLE_PLAIN, " loads %u B ", operation->load_bytes);
	if (operation->store_bytes)
		pen_print(pen, STYLE_PLAIN, " stores %u B ", operation->store_bytes);
	if (warmth.miss_seconds > WAITING_SHARE * warmth.seconds)
		pen_put(pen, STYLE_ALARM, " waits for memory ");
}

static void put_inlining(struct pen *pen, const struct step *step)
{
	for (size_t i = step->lines.count; i--;) {
		const struct code_line *line = step->lines.items[i];
		AUTO_FREE char *place = code_line_name(line);

		if (line->section->inlined)
			pen_print(pen, STYLE_LABEL, " %s in %s%s", place, line->section->name, i ? ", inlined at" : "");
		else
			pen_print(pen, STYLE_LABEL, " %s", place);
	}
}

static void draw_selection(const struct annotation *annotation, struct pen pen)
{
	int cursor = annotation->panes[annotation->side].cursor;
	const struct heat *heat = &annotation->heat;

	if (annotation->side == SIDE_ASSEMBLY) {
		const struct step *step = &annotation->listing->steps.items[cursor];

		put_share(&pen, heat, heat->steps[cursor].seconds);
		put_operation(&pen, &step->operation, heat->steps[cursor]);
		put_inlining(&pen, step);
		return;
	}
	const struct source_row *row = &annotation->listing->rows.items[cursor];
	int step = heat->rows[cursor].hottest_step;
	put_share(&pen, heat, heat->rows[cursor].warmth.seconds);
	put_operation(&pen, &(struct operation){0}, heat->rows[cursor].warmth);
	if (step != NOWHERE && annotation->listing->steps.items[step].lines.count > 1)
		put_inlining(&pen, &annotation->listing->steps.items[step]);
	else
		pen_print(&pen, STYLE_LABEL, " %s", row->section->file->path);
}

/* `source_lines` is for when one lies above the other. */
static void draw_panes(struct annotation *annotation, struct area area, int source_lines)
{
	bool side_by_side = area.width >= WIDTH_FOR_SIDE_BY_SIDE;

	annotation->panes[!annotation->side].height = 0;
	if (annotation->zoomed || (!side_by_side && area.height < 2 * LEAST_PANE_LINES)) {
		annotation_draw_pane(annotation, annotation->side, area, 0, area.width);
	} else if (side_by_side) {
		annotation_draw_pane(annotation, SIDE_SOURCE, area, 0, area.width / 2);
		annotation_draw_pane(annotation, SIDE_ASSEMBLY, area, area.width / 2 + 1, area.width);
	} else {
		source_lines = smaller(source_lines, annotation_length(annotation, SIDE_SOURCE) + 1);
		struct area source = area_take_top(&area, smaller(source_lines, area.height - LEAST_PANE_LINES));

		annotation_draw_pane(annotation, SIDE_SOURCE, source, 0, area.width);
		annotation_draw_pane(annotation, SIDE_ASSEMBLY, area, 0, area.width);
	}
}

void annotation_draw(struct annotation *annotation, const struct scene *scene, struct area area,
		     const struct advice *of_loop)
{
	struct page warnings = {.width = area.width}, advice = {.width = area.width};

	if (annotation->listing)
		compose_warnings(annotation, &warnings);
	else
		page_add(&warnings, STYLE_FAINT, "Reading its code and debug information...");
	page_draw(&warnings, area_take_top(&area, page_length(&warnings)));
	if (annotation->listing && annotation_length(annotation, SIDE_ASSEMBLY)) {
		/* Advice comes and goes with the figures, and must not move the line between the panes. */
		int source_lines = (area.height - 1) / 2;

		compose_advice(annotation, scene, of_loop, &advice);
		if (area.height > page_length(&advice) + 2 * LEAST_PANE_LINES)
			page_draw(&advice, area_take_bottom(&area, page_length(&advice)));
		draw_selection(annotation, area_pen(area_take_bottom(&area, area.height > LEAST_PANE_LINES), 0));
		draw_panes(annotation, area, source_lines);
	}
	page_deinit(&warnings);
	page_deinit(&advice);
}

void annotation_explain(const struct annotation *annotation, struct page *help)
{
	const char *const terms[][2] = {
		{"TIME% TIME",
		 "The share of the function's time, and the seconds. A source line includes what is inlined "
		 "there. A sample counts for the instruction before the one where it fell. Source: sampled"},
		{"MISS%", "The share of the function's time in which this access or line waited for data-cache misses. "
			  "It is the function's figure, divided among its accesses. Source: estimated"},
		{"KIND", "vec256 is a vector instruction of 256 bits, scal64 scalar floating-point arithmetic on 64, "
			 "and load or store any other access. A source line has the kind that is typical of its time"},
		{glyph("┌ │ └", "/ | \\"), "The hottest loop, or the chosen one"},
		{glyph("▸", ">"), "Belongs to the selected line of the other side"},
	};

	if (!annotation_is_open(annotation))
		return;
	page_add_title(help, "Source and assembly");
	page_define_all(help, terms, COUNT_OF(terms));
}
