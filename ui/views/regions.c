/* The regions that the program marks with ftrace_region_begin() and ftrace_region_end(), and OpenMP's. */
#include "ui/views/parallel_table.h"
#include "ui/views/view.h"
#include "ui/widgets/table_drawing.h"

#define NAME_WIDTH 16

struct regions_state {
	struct table marked;
	struct parallel_table parallel;
	bool has_both, prefers_parallel;
};

/* clang-format off */
static const struct column columns[] = {
	{.metric = METRIC_CPU_PERCENT, .width = 7, .rank = 1},
	{.metric = METRIC_CPU_TIME, .width = 7, .rank = 1,
	 .help = "CPU time in the region and in all that it calls"},
	{.metric = METRIC_CALLS, .width = 7, .rank = 1, .help = "Times that it was begun"},
	{.metric = METRIC_WALL_TIME, .rank = 3},
	{COLUMN_FIGURE, .value = row_milliseconds_per_call, .unit = UNIT_RATIO, .width = 8, .decimals = 3, .rank = 5,
	 .heading = "MS/CALL", .help = "Milliseconds of CPU time for each time that it was begun"},
	{.kind = COLUMN_COMMON},
	{COLUMN_SHARE, .value = row_share_of_cpu_time, .width = 10, .rank = 9, .heading = "SHARE",
	 .help = "The region's share of the whole program's CPU time; nested regions overlap"},
	{COLUMN_NAME, .growth = 3, .rank = 1, .heading = "REGION", .help = "The name given to ftrace_region_begin()"},
};
/* clang-format on */

static void add_regions(struct table *table, const struct scene *scene, const void *context)
{
	(void)context;
	MAP_FOR_EACH (const struct function, region, &scene->shown->regions)
		table_add(table,
			  (struct row){.tally = &region->tally, .item = region, .name = region->name, .aside = ""});
}

static const struct table_kind regions = {{columns, COUNT_OF(columns), RANKED_AS_FUNCTIONS},
					  NAME_WIDTH,
					  .add_rows = add_regions,
					  .if_empty = "No region has been open in this time."};

static void deinit(void *state)
{
	struct regions_state *own = state;

	table_deinit(&own->marked);
	parallel_table_deinit(&own->parallel);
}

static struct table *current_table(void *state, const struct scene *scene)
{
	struct regions_state *own = state;
	bool has_parallel = map_count(&scene->whole->parallel_rows);

	own->has_both = has_parallel && map_count(&scene->whole->regions);
	if (own->has_both ? own->prefers_parallel : has_parallel)
		return parallel_table_list(&own->parallel, scene);
	table_list(&own->marked, scene, &regions, NULL);
	return &own->marked;
}

static void draw(void *state, const struct scene *scene, struct area area)
{
	table_draw_with_detail(current_table(state, scene), scene, area);
}

static void obey(void *state, const struct scene *scene, enum command command, struct input input)
{
	struct regions_state *own = state;

	if (command == COMMAND_OPEN)
		own->prefers_parallel = own->has_both && !own->prefers_parallel;
	else
		table_obey(current_table(state, scene), command, input);
}

static bool offers(const void *state, enum command command)
{
	return command == COMMAND_OPEN && ((const struct regions_state *)state)->has_both;
}

static const char *label(const void *state, enum command command)
{
	if (command != COMMAND_OPEN)
		return NULL;
	return ((const struct regions_state *)state)->prefers_parallel ? "Marked" : "OpenMP";
}

static bool is_empty(const struct scene *scene)
{
	return !map_count(&scene->whole->regions) && !map_count(&scene->whole->parallel_rows);
}

const struct view regions_view = {
	.name = "Regions",
	.number = '4',
	.state_size = sizeof(struct regions_state),
	.deinit = deinit,
	.draw = draw,
	.obey = obey,
	.is_empty = is_empty,
	.table = current_table,
	.offers = offers,
	.label = label,
};
