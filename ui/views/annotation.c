#include "ui/views/annotation.h"

#include "ui/terminal/canvas.h"
#include "ui/widgets/adviser.h"

void annotation_close(struct annotation *annotation)
{
	inspection_end(annotation->inspection);
	heat_deinit(&annotation->heat);
	*annotation = (struct annotation){0};
}

/* The whole run's samples decide what is listed, so that the listing serves every stretch of it. */
void annotation_open(struct annotation *annotation, const struct scene *scene, const struct function *function)
{
	const struct function *in_whole = profile_find_function(scene->whole, function->name, function->module);

	annotation_close(annotation);
	annotation->inspection = inspection_begin(scene->adviser->inspector, scene->whole, in_whole ?: function);
}

void annotation_open_loop(struct annotation *annotation, const struct scene *scene, const struct loop *loop)
{
	annotation_close(annotation);
	annotation->inspection = inspection_of_loop(scene->adviser->inspector, scene->whole, loop);
}

int annotation_length(const struct annotation *annotation, enum side side)
{
	const struct listing *listing = annotation->listing;

	if (!listing)
		return 0;
	return (int)(side == SIDE_SOURCE ? listing->rows.count : listing->steps.count);
}

bool annotation_shows_text_of(const struct annotation *annotation, const struct source_file *file)
{
	return file->state == FILE_MATCHES ||
	       (annotation->shows_changed_source && (file->state == FILE_NEWER || file->state == FILE_DIFFERS));
}

const struct source_file *annotation_files_in(const struct annotation *annotation, enum file_state state, int *count)
{
	const struct source_file *first = NULL;

	*count = 0;
	if (!annotation->listing)
		return NULL;
	MAP_FOR_EACH (const struct source_file, file, &annotation->listing->files)
		if (file->state == state && (!(*count)++ || (first->of_system && !file->of_system)))
			first = file;
	return first;
}

static bool has_changed_source(const struct annotation *annotation)
{
	int count;

	return annotation_files_in(annotation, FILE_NEWER, &count) ||
	       annotation_files_in(annotation, FILE_DIFFERS, &count);
}

/* The other side goes to the same code. */
static void move_to(struct annotation *annotation, enum side side, int index)
{
	struct pane *other = &annotation->panes[!side];

	index = annotation->panes[side].cursor = clamp(index, 0, annotation_length(annotation, side) - 1);
	if (side == SIDE_ASSEMBLY) {
		const struct code_line *line = step_own_line(&annotation->listing->steps.items[index]);

		other->cursor = line ? line->row : other->cursor;
	} else if (annotation->heat.rows[index].hottest_step != NOWHERE) {
		other->cursor = annotation->heat.rows[index].hottest_step;
	}
	other->recentre |= other->cursor < other->top || other->cursor >= other->top + other->height;
}

/* The loop may be further out than the function that its hottest instruction was inlined from. */
static const struct code_line *line_in_hot_loop(const struct annotation *annotation, const struct step *step)
{
	for (size_t i = step->lines.count; i--;) {
		const struct code_line *line = step->lines.items[i];

		if (annotation->heat.rows[line->row].in_hot_loop && !line->section->file->of_system)
			return line;
	}
	return step_own_line(step);
}

static void begin_at_hot_loop(struct annotation *annotation)
{
	int focus = annotation->heat.focus;
	const struct code_line *line = line_in_hot_loop(annotation, &annotation->listing->steps.items[focus]);
	bool has_text = line && annotation_shows_text_of(annotation, line->section->file);

	annotation->panes[SIDE_SOURCE] = (struct pane){.cursor = line ? line->row : 0, .recentre = true};
	annotation->panes[SIDE_ASSEMBLY] = (struct pane){.cursor = focus, .recentre = true};
	annotation->side = has_text ? SIDE_SOURCE : SIDE_ASSEMBLY;
	annotation->zoomed = !has_text;
}

static void measure(struct annotation *annotation, const struct profile *profile)
{
	heat_measure(&annotation->heat, annotation->listing, profile,
		     inspection_function(annotation->inspection, profile));
	if (annotation->chosen_loop)
		heat_choose_loop(&annotation->heat, annotation->listing, annotation->chosen_loop);
}

void annotation_go_to_loop(struct annotation *annotation, const struct scene *scene, uint64_t address)
{
	if (!annotation->listing->steps.count)
		return;
	annotation->chosen_loop = address;
	measure(annotation, scene->shown);
	begin_at_hot_loop(annotation);
}

void annotation_refresh(struct annotation *annotation, const struct scene *scene)
{
	bool is_new = !annotation->listing;

	annotation->listing = inspection_listing(annotation->inspection);
	if (!annotation->listing || (!is_new && annotation->version == scene->figures->version))
		return;
	if (is_new && annotation->listing->steps.count) {
		measure(annotation,
			inspection_function(annotation->inspection, scene->shown) ? scene->shown : scene->whole);
		begin_at_hot_loop(annotation);
	}
	measure(annotation, scene->shown);
	annotation->version = scene->figures->version;
}

static double seconds_at(const struct annotation *annotation, int index)
{
	return annotation->side == SIDE_SOURCE ? annotation->heat.rows[index].warmth.seconds
					       : annotation->heat.steps[index].seconds;
}

/* Equally hot lines go in the order in which they stand. */
static bool precedes(const struct annotation *annotation, int a, int b, bool cooler)
{
	double lead = seconds_at(annotation, a) - seconds_at(annotation, b);

	return a != b && (lead > 0 || (lead == 0 && a < b)) == cooler;
}

/* To the next cooler or hotter line that has any time, and round again from the end. */
static void move_by_heat(struct annotation *annotation, bool cooler)
{
	struct pane *pane = &annotation->panes[annotation->side];
	int next = NOWHERE, first = NOWHERE;

	for (int i = 0; i < annotation_length(annotation, annotation->side); i++) {
		if (seconds_at(annotation, i) <= 0)
			continue;
		if (first == NOWHERE || precedes(annotation, i, first, cooler))
			first = i;
		if (precedes(annotation, pane->cursor, i, cooler) &&
		    (next == NOWHERE || precedes(annotation, i, next, cooler)))
			next = i;
	}
	if (first == NOWHERE)
		return;
	move_to(annotation, annotation->side, next == NOWHERE ? first : next);
	pane->recentre = pane->cursor < pane->top || pane->cursor >= pane->top + pane->height;
}

static void click(struct annotation *annotation, struct input input)
{
	for (enum side side = 0; side < SIDE_COUNT; side++) {
		const struct pane *pane = &annotation->panes[side];
		int line = input.row - pane->first_line;

		if (line >= 0 && line < pane->height && input.column >= pane->start && input.column < pane->end &&
		    pane->top + line < annotation_length(annotation, side)) {
			annotation->side = side;
			move_to(annotation, side, pane->top + line);
			return;
		}
	}
}

bool annotation_offers(const struct annotation *annotation, enum command command)
{
	switch (command) {
	case COMMAND_BACK:
		return true;
	case COMMAND_OPEN:
	case COMMAND_ZOOM:
		return annotation_length(annotation, SIDE_SOURCE);
	case COMMAND_COOLER:
	case COMMAND_HOTTER:
		return annotation_length(annotation, SIDE_ASSEMBLY);
	case COMMAND_SHOW_CHANGED:
		return has_changed_source(annotation);
	default:
		return false;
	}
}

const char *annotation_label(const struct annotation *annotation, enum command command)
{
	if (command == COMMAND_OPEN)
		return annotation->side == SIDE_SOURCE ? "Assembly" : "Source";
	if (command == COMMAND_ZOOM && annotation->zoomed)
		return "Both";
	return command == COMMAND_SHOW_CHANGED && annotation->shows_changed_source ? "Hide" : NULL;
}

static void obey_offer(struct annotation *annotation, enum command command)
{
	if (command == COMMAND_COOLER || command == COMMAND_HOTTER) {
		move_by_heat(annotation, command == COMMAND_COOLER);
	} else if (command == COMMAND_OPEN) {
		annotation->side = !annotation->side;
	} else if (command != COMMAND_BACK) {
		annotation->shows_changed_source ^= command == COMMAND_SHOW_CHANGED;
		annotation->zoomed = command == COMMAND_ZOOM && !annotation->zoomed;
		annotation->panes[SIDE_SOURCE].recentre = annotation->panes[SIDE_ASSEMBLY].recentre = true;
	}
}

void annotation_obey(struct annotation *annotation, enum command command, struct input input)
{
	const struct pane *pane = &annotation->panes[annotation->side];
	int lines;

	if (annotation_offers(annotation, command))
		obey_offer(annotation, command);
	else if (command == COMMAND_CLICK)
		click(annotation, input);
	else if (annotation_length(annotation, annotation->side) &&
		 command_distance(command, larger(pane->height, 1), &lines))
		move_to(annotation, annotation->side, pane->cursor + lines);
}
