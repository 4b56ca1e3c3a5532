/* The table of functions: all of them, or one thread's. */
#include "ui/table.h"

#define NAME_WIDTH 20

/* clang-format off */
static const struct column columns[] = {
	{.kind = COLUMN_COMMON},
	{COLUMN_SHARE, .width = 10, .ranks = {{0}, {7, 9, 9}}, .heading = "SHARE",
	 .help = "The function's share of the whole program's CPU time"},
	{COLUMN_NAME, .growth = 3, .rank = 1, .heading = "FUNCTION",
	 .help = "Its name; a row in brackets, such as " FUNCTION_KERNEL ", holds time that no function could be given"},
	{COLUMN_ASIDE, .width = 10, .growth = 1, .ranks = {{0}, {5, 6, 6}}, .heading = "MODULE",
	 .help = "The program or library that holds the function"},
};
/* clang-format on */

static bool shows_life(const struct tally *tally)
{
	static const enum quantity signs[] = {Q_CPU_TIME, Q_INSTRUCTIONS,  Q_CYCLES,
					      Q_CALLS,	  Q_COUNTED_CALLS, Q_WALL_TIME};
	bool alive = false;

	for (size_t i = 0; i < COUNT_OF(signs); i++)
		alive |= tally_sum(tally, signs[i]) > 0;
	for (int slot = 0; slot < EXTRA_EVENT_LIMIT; slot++)
		alive |= tally_sum(tally, Q_EXTRA_EVENT + slot) > 0;
	return alive;
}

static void add_function(struct table *table, const struct function *function, const struct tally *tally)
{
	if (shows_life(tally))
		table_add(table,
			  (struct row){
				  .tally = tally, .item = function, .name = function->name, .aside = function->module});
}

static void add_functions(struct table *table, const struct scene *scene, const void *thread_id)
{
	if (!thread_id) {
		MAP_FOR_EACH (const struct function, function, &scene->shown->functions)
			add_function(table, function, &function->tally);
		return;
	}
	const struct thread *thread = profile_find_thread(scene->shown, *(const struct thread_id *)thread_id);
	if (thread)
		MAP_FOR_EACH (const struct cell, cell, &thread->cells)
			add_function(table, cell->function, &cell->tally);
}

static struct advice advise(const struct profile *profile, const struct row *row)
{
	return advice_for_function(profile, row->item, row->tally);
}

static const struct table_kind functions = {
	{columns, COUNT_OF(columns), RANKED_AS_FUNCTIONS}, NAME_WIDTH, .add_rows = add_functions, .advise = advise};

void table_list_functions(struct table *table, const struct scene *scene)
{
	table_list(table, scene, &functions, NULL);
}

void table_list_functions_of(struct table *table, const struct scene *scene, struct thread_id id)
{
	table_list(table, scene, &functions, &id);
}
