#include "ui/frame.h"

#include "ui/help.h"
#include "ui/widgets/footer.h"
#include "ui/widgets/header.h"
#include "ui/widgets/table.h"

/* The view's share of a short screen, whatever else there is to say. */
#define LEAST_VIEW_LINES 3

static bool applies(const struct session *session, const struct table *table, enum command command)
{
	const struct open_view *open = session->views.current;

	if (session->focus == FOCUS_HELP)
		return command == COMMAND_BACK;
	switch (command) {
	case COMMAND_SORT_RIGHT:
	case COMMAND_REVERSE:
	case COMMAND_FILTER:
		return table;
	case COMMAND_OPEN:
	case COMMAND_BACK:
	case COMMAND_COOLER:
	case COMMAND_NEXT_LOOP:
	case COMMAND_ZOOM:
	case COMMAND_SHOW_CHANGED:
		return (open->view->offers && open->view->offers(open->state, command)) ||
		       (command == COMMAND_BACK && table && *table->filter);
	default:
		return true;
	}
}

static struct key_labels label_keys(const struct session *session, const struct table *table)
{
	static const char *const scopes[SCOPE_COUNT] = {"Now", "Total", "Since"};
	const struct open_view *open = session->views.current;
	struct key_labels labels;

	for (enum command command = 0; command < COMMAND_NONE; command++) {
		labels.of[command] =
			applies(session, table, command) ? binding_in(session->settings->action, command).label : NULL;
		if (labels.of[command] && table && table->kind->labels[command] && session->focus != FOCUS_HELP)
			labels.of[command] = table->kind->labels[command];
		if (labels.of[command] && open->view->label)
			labels.of[command] = open->view->label(open->state, command) ?: labels.of[command];
	}
	if (labels.of[COMMAND_SCOPE])
		labels.of[COMMAND_SCOPE] = scopes[figures_next_scope(&session->figures)];
	if (labels.of[COMMAND_PAUSE] && session->figures.paused)
		labels.of[COMMAND_PAUSE] = "Go on";
	return labels;
}

static void draw_footer(struct session *session, const struct table *table, struct area *area)
{
	struct page message = {.width = area->width};
	bool editing = session->focus == FOCUS_FILTER;
	struct pen pen = area_pen(area_take_bottom(area, area->height > 2 || editing), 0);

	if (session->focus == FOCUS_QUESTION) {
		footer_draw_answers(pen, &session->buttons);
	} else {
		if (table && session->focus != FOCUS_HELP && (editing || *table->filter))
			footer_draw_filter(&pen, table->filter, editing, &session->buttons);
		footer_draw_keys(pen, label_keys(session, table), &session->buttons);
	}
	if (session->message)
		page_add(&message, session->message_style, session->message);
	struct area lines = area_take_bottom(area, page_length(&message));
	for (int i = 0; i < lines.height; i++)
		pen_fill(area_pen(lines, i), session->message_style, " ");
	page_draw(&message, lines);
	page_deinit(&message);
}

static void draw_header_and_tabs(struct session *session, const struct scene *scene, struct area *area)
{
	struct pen title = header_draw(scene, area, area->height - LEAST_VIEW_LINES - 1, !session->warnings_hidden,
				       &session->buttons);
	struct pen tabs = area_pen(area_take_top(area, area->height > LEAST_VIEW_LINES), 0);
	header_draw_scope(scene, title, &tabs, &session->buttons);
	pen_skip(&tabs, 1);
	views_draw_tabs(&session->views, scene, &tabs, &session->buttons);
}

void frame_draw(struct session *session, struct area area)
{
	struct scene scene = session_scene(session);
	struct table *table = views_table(&session->views, &scene);
	const struct open_view *open = session->views.current;

	session->buttons.all.count = 0;
	draw_footer(session, table, &area);
	if (session->focus == FOCUS_HELP) {
		if (table)
			table_set_width(table, area.width);
		help_compose(&session->help, area.width, &scene, &session->views);
		page_draw_titled(&session->help, area,
				 "pftop " PFTOP_VERSION ": keys; PgDn for columns, sources and notes");
		return;
	}
	if (session->settings->action != ACTION_PICK)
		draw_header_and_tabs(session, &scene, &area);
	open->view->draw(open->state, &scene, area);
}
