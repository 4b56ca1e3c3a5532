/* Every thread, and inside one, its functions and their code. A tall screen shows the functions below the threads. */
#include "ui/views/functions.h"
#include "ui/views/threads_table.h"
#include "ui/widgets/cpi_stack.h"
#include "ui/widgets/table_drawing.h"

#define HEIGHT_FOR_PREVIEW 28
#define HEIGHT_STEP 8

struct threads_state {
	struct table threads;
	struct functions_state functions;
	bool inside, previewed;
};

static void deinit(void *state)
{
	struct threads_state *view = state;

	table_deinit(&view->threads);
	functions_view.deinit(&view->functions);
}

static struct table *current_table(void *state, const struct scene *scene)
{
	struct threads_state *view = state;

	if (view->inside)
		return functions_view.table(&view->functions, scene);
	table_list(&view->threads, scene, &threads_table, NULL);
	return &view->threads;
}

static void draw_owner(struct thread_id owner, const struct scene *scene, struct area *area)
{
	const struct thread *thread = profile_find_thread(scene->whole, owner);
	struct pen pen = area_pen(area_take_top(area, area->height > 2), 0);

	pen_put(&pen, STYLE_LABEL, " Functions of ");
	pen_put(&pen, STYLE_STRONG, thread ? thread->name : "an ended thread");
	if (owner.tid)
		pen_print(&pen, STYLE_LABEL, " (tid %d)", owner.tid);
}

/* What the threads do not need. It changes in steps, so that one thread more or less moves nothing. */
static int preview_height(const struct table *threads, int height)
{
	int stack = threads->needs.mode == MODE_PIPELINE ? STACK_LINES + STACK_EVENT_LINES : 0;

	return larger(height - stack - (threads->unfiltered_count / HEIGHT_STEP + 2) * HEIGHT_STEP, height * 2 / 5);
}

static void draw_preview(struct functions_state *functions, const struct scene *scene, struct area area)
{
	area_take_top(&area, 1);
	draw_owner(functions->thread, scene, &area);
	table_draw(functions_view.table(functions, scene), scene, area, false);
}

static bool shows_code(const struct threads_state *view)
{
	return function_code_is_open(&view->functions.code);
}

static void draw(void *state, const struct scene *scene, struct area area)
{
	struct threads_state *view = state;

	if (view->inside) {
		if (!shows_code(view))
			draw_owner(view->functions.thread, scene, &area);
		functions_view.draw(&view->functions, scene, area);
		return;
	}
	struct table *table = current_table(view, scene);
	const struct row *row = table_selection(table);
	view->previewed = row && area.height >= HEIGHT_FOR_PREVIEW && !functions_view.is_empty(scene);
	if (view->previewed) {
		functions_choose_thread(&view->functions, row->thread->id);
		draw_preview(&view->functions, scene, area_take_bottom(&area, preview_height(table, area.height)));
	}
	table_draw_with_detail(table, scene, area);
}

static void obey_among_threads(struct threads_state *view, const struct scene *scene, enum command command,
			       struct input input)
{
	struct table *table = current_table(view, scene);
	const struct row *row = table_selection(table);
	bool in_preview =
		command == COMMAND_CLICK && view->previewed && table_row_at(&view->functions.table, input.row) >= 0;

	if (!row || (command != COMMAND_OPEN && !in_preview)) {
		table_obey(table, command, input);
		return;
	}
	table_select(table, table->selected);
	functions_choose_thread(&view->functions, row->thread->id);
	view->inside = true;
	if (in_preview)
		functions_view.obey(&view->functions, scene, command, input);
}

static void obey(void *state, const struct scene *scene, enum command command, struct input input)
{
	struct threads_state *view = state;

	if (!view->inside)
		obey_among_threads(view, scene, command, input);
	else if (command == COMMAND_BACK && !shows_code(view))
		view->inside = false;
	else
		functions_view.obey(&view->functions, scene, command, input);
}

static bool offers(const void *state, enum command command)
{
	const struct threads_state *view = state;

	if (!view->inside)
		return command == COMMAND_OPEN;
	return command == COMMAND_BACK || functions_view.offers(&view->functions, command);
}

static const char *label(const void *state, enum command command)
{
	const struct threads_state *view = state;

	return view->inside ? functions_view.label(&view->functions, command) : NULL;
}

static void explain(void *state, const struct scene *scene, struct page *help)
{
	functions_view.explain(&((struct threads_state *)state)->functions, scene, help);
}

const struct view threads_view = {
	.name = "Threads",
	.number = '1',
	.letter = 't',
	.state_size = sizeof(struct threads_state),
	.deinit = deinit,
	.draw = draw,
	.obey = obey,
	.table = current_table,
	.offers = offers,
	.label = label,
	.explain = explain,
};
