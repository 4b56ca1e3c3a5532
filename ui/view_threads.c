/* Every thread, and inside one, its functions and their code. A tall screen shows the functions below the threads. */
#include "ui/annotation_drawing.h"
#include "ui/stack.h"
#include "ui/table_drawing.h"
#include "ui/view.h"

#include <string.h>

#define HEIGHT_FOR_PREVIEW 28
#define HEIGHT_STEP 8

struct threads_state {
	struct table threads, functions;
	struct thread_id owner; /* of the functions */
	bool inside, previewed;
	struct annotation annotation;
};

static void deinit(void *state)
{
	struct threads_state *view = state;

	table_deinit(&view->threads);
	table_deinit(&view->functions);
	annotation_close(&view->annotation);
}

static struct table *current_table(void *state, const struct scene *scene)
{
	struct threads_state *view = state;

	if (annotation_is_open(&view->annotation)) {
		annotation_refresh(&view->annotation, scene);
		return NULL;
	}
	if (view->inside) {
		table_list_functions_of(&view->functions, scene, view->owner);
		return &view->functions;
	}
	table_list_threads(&view->threads, scene);
	return &view->threads;
}

static void list_functions(struct threads_state *view, const struct scene *scene, const struct thread *thread)
{
	if (memcmp(&view->owner, &thread->id, sizeof(view->owner)) != 0) {
		table_deinit(&view->functions);
		view->owner = thread->id;
	}
	table_list_functions_of(&view->functions, scene, view->owner);
}

static void draw_owner(const struct threads_state *view, const struct scene *scene, struct area *area)
{
	const struct thread *thread = profile_find_thread(scene->whole, view->owner);
	struct pen pen = area_pen(area_take_top(area, area->height > 2), 0);

	pen_put(&pen, STYLE_LABEL, " Functions of ");
	pen_put(&pen, STYLE_STRONG, thread ? thread->name : "an ended thread");
	if (view->owner.tid)
		pen_print(&pen, STYLE_LABEL, " (tid %d)", view->owner.tid);
}

/* What the threads do not need. It changes in steps, so that one thread more or less moves nothing. */
static int preview_height(const struct table *threads, int height)
{
	int stack = threads->needs.mode == MODE_PIPELINE ? STACK_LINES + STACK_EVENT_LINES : 0;

	return larger(height - stack - (threads->unfiltered_count / HEIGHT_STEP + 2) * HEIGHT_STEP, height * 2 / 5);
}

static void draw(void *state, const struct scene *scene, struct area area)
{
	struct threads_state *view = state;
	struct table *table = current_table(view, scene);

	if (!table) {
		annotation_draw(&view->annotation, scene, area);
		return;
	}
	const struct row *row = table_selection(table);
	view->previewed = !view->inside && row && area.height >= HEIGHT_FOR_PREVIEW && !functions_view.is_empty(scene);
	if (view->inside) {
		draw_owner(view, scene, &area);
	} else if (view->previewed) {
		struct area preview = area_take_bottom(&area, preview_height(table, area.height));

		area_take_top(&preview, 1);
		list_functions(view, scene, row->thread);
		draw_owner(view, scene, &preview);
		table_draw(&view->functions, scene, preview, false);
	}
	table_draw_with_detail(table, scene, area);
}

static void open_row(struct threads_state *view, const struct scene *scene, const struct row *row)
{
	if (view->inside) {
		annotation_open(&view->annotation, scene, row->item);
		view->annotation.from_thread = true;
	} else {
		list_functions(view, scene, row->thread);
		view->inside = true;
	}
}

static void obey(void *state, const struct scene *scene, enum command command, struct input input)
{
	struct threads_state *view = state;
	struct table *table = current_table(view, scene);
	const struct row *row = table ? table_selection(table) : NULL;

	if (!table) {
		annotation_obey(&view->annotation, command, input);
	} else if (command == COMMAND_BACK) {
		view->inside = false;
	} else if (command == COMMAND_OPEN && row) {
		table_select(table, table->selected);
		open_row(view, scene, row);
	} else if (command == COMMAND_CLICK && view->previewed && row &&
		   table_row_at(&view->functions, input.row) >= 0) {
		table_select(table, table->selected);
		open_row(view, scene, row);
		table_obey(&view->functions, command, input);
	} else {
		table_obey(table, command, input);
	}
}

static bool offers(const void *state, enum command command)
{
	const struct threads_state *view = state;

	if (annotation_is_open(&view->annotation))
		return annotation_offers(&view->annotation, command);
	return command == COMMAND_OPEN || (command == COMMAND_BACK && view->inside);
}

static const char *label(const void *state, enum command command)
{
	const struct threads_state *view = state;

	if (annotation_is_open(&view->annotation))
		return annotation_label(&view->annotation, command);
	return command == COMMAND_OPEN && view->inside ? "Inspect" : NULL;
}

static void explain(void *state, const struct scene *scene, struct page *help)
{
	(void)scene;
	annotation_explain(&((struct threads_state *)state)->annotation, help);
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
