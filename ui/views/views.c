#include "ui/views/views.h"

#include <stdlib.h>
#include <string.h>

void views_init(struct views *views)
{
	static const struct view *const in_order[] = {&threads_view, &functions_view, &callers_view,
						      &regions_view, &ranks_view,     &output_view,
						      &report_view,  &loops_view,     &waits_view};

	*views = (struct views){0};
	for (size_t i = 0; i < COUNT_OF(in_order); i++)
		*ARRAY_PUSH(views->all) = (struct open_view){in_order[i], allocate(in_order[i]->state_size)};
	views->current = views->all.items;
}

void views_deinit(struct views *views)
{
	ARRAY_FOR_EACH (open, views->all) {
		if (open->view->deinit)
			open->view->deinit(open->state);
		free(open->state);
	}
	free(views->all.items);
}

static bool is_shown(const struct views *views, const struct open_view *open, const struct scene *scene)
{
	return open == views->current || !open->view->is_empty || !open->view->is_empty(scene);
}

bool views_choose(struct views *views, const struct scene *scene, uint32_t key)
{
	ARRAY_FOR_EACH (open, views->all) {
		bool named = key == (uint32_t)open->view->number || key == (uint32_t)open->view->letter;

		if (named && is_shown(views, open, scene)) {
			views->current = open;
			return true;
		}
	}
	return false;
}

void views_step(struct views *views, const struct scene *scene, bool forward)
{
	size_t index = views->current - views->all.items, count = views->all.count;

	do
		index = (index + (forward ? 1 : count - 1)) % count;
	while (!is_shown(views, &views->all.items[index], scene));
	views->current = &views->all.items[index];
}

struct table *views_table(const struct views *views, const struct scene *scene)
{
	const struct open_view *open = views->current;

	return open->view->table ? open->view->table(open->state, scene) : NULL;
}

static int width_of_name(const struct open_view *open)
{
	return (int)strlen(open->view->name) + 1;
}

/* A bit for each view that has room for its name. Tables come first, and the current one always has it. */
static unsigned choose_named(const struct views *views, const struct scene *scene, int room)
{
	unsigned named = 0;

	ARRAY_FOR_EACH (open, views->all)
		room -= is_shown(views, open, scene) ? (int)strlen(" 1 ") : 0;
	room -= width_of_name(views->current);
	for (int with_table = 1; with_table >= 0; with_table--)
		ARRAY_FOR_EACH (open, views->all) {
			if (open == views->current || !is_shown(views, open, scene) ||
			    !!open->view->table != with_table)
				continue;
			room -= width_of_name(open);
			named |= (unsigned)(room >= 0) << (open - views->all.items);
		}
	return named;
}

void views_draw_tabs(const struct views *views, const struct scene *scene, struct pen *pen, struct buttons *buttons)
{
	unsigned named = choose_named(views, scene, pen_room(pen));

	ARRAY_FOR_EACH (open, views->all) {
		struct pen start = *pen;

		if (open == views->current) {
			pen_print(pen, STYLE_HEADING, "[%c %s]", open->view->number, open->view->name);
		} else if (is_shown(views, open, scene)) {
			pen_print(pen, STYLE_STRONG, " %c ", open->view->number);
			if (named >> (open - views->all.items) & 1)
				pen_print(pen, STYLE_LABEL, "%s ", open->view->name);
		}
		buttons_add(buttons, &start, pen, open->view->number);
	}
}
