/* Every function, summed over the threads. */
#include "ui/table_drawing.h"
#include "ui/view.h"

static void deinit(void *state)
{
	table_deinit(state);
}

static struct table *current_table(void *state, const struct scene *scene)
{
	table_list_functions(state, scene);
	return state;
}

static void draw(void *state, const struct scene *scene, struct area area)
{
	table_draw_with_detail(current_table(state, scene), scene, area);
}

static void obey(void *state, const struct scene *scene, enum command command, struct input input)
{
	table_obey(current_table(state, scene), command, input);
}

/* Before the first figures, some are to be expected. */
static bool is_empty(const struct scene *scene)
{
	return !map_count(&scene->whole->functions) && tally_find(&scene->whole->total, Q_REAL_TIME);
}

const struct view functions_view = {
	.name = "Functions",
	.number = '2',
	.letter = 'f',
	.state_size = sizeof(struct table),
	.deinit = deinit,
	.draw = draw,
	.obey = obey,
	.is_empty = is_empty,
	.table = current_table,
};
