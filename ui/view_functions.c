/* Every function, summed over the threads, and inside one, its code. */
#include "ui/annotation_drawing.h"
#include "ui/table_drawing.h"
#include "ui/view.h"

struct functions_state {
	struct table table;
	struct annotation annotation;
};

static void deinit(void *state)
{
	struct functions_state *view = state;

	table_deinit(&view->table);
	annotation_close(&view->annotation);
}

static struct table *current_table(void *state, const struct scene *scene)
{
	struct functions_state *view = state;

	if (annotation_is_open(&view->annotation)) {
		annotation_refresh(&view->annotation, scene);
		return NULL;
	}
	table_list_functions(&view->table, scene);
	return &view->table;
}

static void draw(void *state, const struct scene *scene, struct area area)
{
	struct functions_state *view = state;
	struct table *table = current_table(view, scene);

	if (table)
		table_draw_with_detail(table, scene, area);
	else
		annotation_draw(&view->annotation, scene, area);
}

static void obey(void *state, const struct scene *scene, enum command command, struct input input)
{
	struct functions_state *view = state;
	struct table *table = current_table(view, scene);

	if (!table) {
		annotation_obey(&view->annotation, command, input);
	} else if (command == COMMAND_OPEN && table_selection(table)) {
		table_select(table, table->selected);
		annotation_open(&view->annotation, scene, table_selection(table)->item);
	} else {
		table_obey(table, command, input);
	}
}

/* Before the first figures, some are to be expected. */
static bool is_empty(const struct scene *scene)
{
	return !map_count(&scene->whole->functions) && tally_find(&scene->whole->total, Q_REAL_TIME);
}

static const struct annotation *annotation_of(const void *state)
{
	return &((const struct functions_state *)state)->annotation;
}

static bool offers(const void *state, enum command command)
{
	return annotation_is_open(annotation_of(state)) ? annotation_offers(annotation_of(state), command)
							: command == COMMAND_OPEN;
}

static const char *label(const void *state, enum command command)
{
	if (annotation_is_open(annotation_of(state)))
		return annotation_label(annotation_of(state), command);
	return command == COMMAND_OPEN ? "Inspect" : NULL;
}

static void explain(void *state, const struct scene *scene, struct page *help)
{
	(void)scene;
	annotation_explain(annotation_of(state), help);
}

const struct view functions_view = {
	.name = "Functions",
	.number = '2',
	.letter = 'f',
	.state_size = sizeof(struct functions_state),
	.deinit = deinit,
	.draw = draw,
	.obey = obey,
	.is_empty = is_empty,
	.table = current_table,
	.offers = offers,
	.label = label,
	.explain = explain,
};
