#include "ui/session.h"

#include "base/text.h"
#include "collectors/target/attach.h"
#include "report/output.h"
#include "ui/views/processes.h"
#include "ui/widgets/table.h"

#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unictype.h>
#include <unistr.h>

void session_init(struct session *session, const struct settings *settings, struct screen_sources sources)
{
	*session = (struct session){.settings = settings,
				    .mode = settings->mode,
				    .full_names = settings->full_names,
				    .output = sources.output};
	figures_init(&session->figures, sources.whole, settings->delay);
	adviser_init(&session->adviser, settings->action != ACTION_VIEW);
	if (settings->action == ACTION_VIEW)
		figures_set_scope(&session->figures, SCOPE_WHOLE);
	if (settings->action != ACTION_PICK) {
		views_init(&session->views);
		return;
	}
	session->views.current = ARRAY_PUSH(session->views.all);
	*session->views.current = (struct open_view){&processes_view, allocate(processes_view.state_size)};
}

void session_deinit(struct session *session)
{
	views_deinit(&session->views);
	adviser_deinit(&session->adviser);
	figures_deinit(&session->figures);
	short_names_deinit(&session->names);
	page_deinit(&session->help);
	free(session->buttons.all.items);
	free(session->message);
}

struct scene session_scene(struct session *session)
{
	const struct figures *figures = &session->figures;
	struct stat status;

	if (session->output >= 0 && !figures->paused && fstat(session->output, &status) == 0)
		session->output_size = status.st_size;
	if (session->names_version != figures->version)
		short_names_add(&session->names, figures->whole);
	session->names_version = figures->version;
	return (struct scene){.settings = session->settings,
			      .figures = figures,
			      .shown = figures_of(figures, figures->scope),
			      .whole = figures_of(figures, SCOPE_WHOLE),
			      .processes = session->processes,
			      .adviser = &session->adviser,
			      .names = session->full_names ? NULL : &session->names,
			      .mode = session->mode,
			      .output = session->output,
			      .output_size = session->output_size};
}

static void say(struct session *session, enum style style, const char *text)
{
	text_replace(&session->message, text);
	session->message_style = style;
}

static void write_snapshot(struct session *session)
{
	struct error error;
	AUTO_FREE char *name = output_write_new_snapshot(session->figures.whole, &error);
	AUTO_FREE char *text = name ? string_format("Wrote %s", name) : string_format("No snapshot: %s", error.message);

	say(session, name ? STYLE_GOOD : STYLE_ALARM, text);
}

static enum screen_request quit(struct session *session)
{
	if (session->settings->action != ACTION_LAUNCH || session->figures.whole->run.ending != ENDING_RUNNING)
		return SCREEN_DETACH;
	session->focus = FOCUS_QUESTION;
	say(session, STYLE_BANNER, "The command is still running: q ends it, d leaves it running, Esc goes back");
	return SCREEN_CARRY_ON;
}

static enum screen_request answer_question(struct session *session, uint32_t key)
{
	session->focus = FOCUS_VIEW;
	if (command_of(key) != COMMAND_QUIT)
		return key == 'd' ? SCREEN_DETACH : SCREEN_CARRY_ON;
	say(session, STYLE_BANNER, "Ending the command");
	return SCREEN_END_COMMAND;
}

static void edit_filter(struct session *session, struct table *table, uint32_t key)
{
	uint8_t text[FILTER_SIZE] = {0};
	uint8_t *end = mempcpy(text, table->filter, strlen(table->filter));

	if (key == PRESS_ENTER || key == PRESS_ESCAPE)
		session->focus = FOCUS_VIEW;
	if (key == PRESS_ESCAPE || key == PRESS_CTRL_U)
		*text = '\0';
	else if (key == PRESS_BACKSPACE && end > text)
		*(uint8_t *)u8_prev(&(ucs4_t){0}, end, text) = '\0';
	else if (uc_is_print(key))
		u8_uctomb(end, key, text + sizeof(text) - 1 - end);
	table_set_filter(table, (const char *)text);
}

/* Returns false for a command that works the same with the help closed. */
static bool browse_help(struct session *session, enum command command)
{
	int lines;

	if (command == COMMAND_PAUSE) /* Space, as in a pager */
		command = COMMAND_PAGE_DOWN;
	if (command_distance(command, 1, &lines)) {
		page_scroll(&session->help, command);
		return true;
	}
	if (command == COMMAND_CLICK || command == COMMAND_REDRAW)
		return true;
	session->focus = FOCUS_VIEW;
	return command == COMMAND_HELP || command == COMMAND_BACK || command == COMMAND_OPEN || command == COMMAND_QUIT;
}

static void pass_to_view(struct session *session, const struct scene *scene, enum command command, struct input input)
{
	const struct open_view *open = session->views.current;
	struct table *table = views_table(&session->views, scene);

	if (table && command == COMMAND_FILTER)
		session->focus = FOCUS_FILTER;
	else if (table && command == COMMAND_BACK && *table->filter)
		table_set_filter(table, "");
	else
		open->view->obey(open->state, scene, command, input);
}

static enum screen_request pick(struct session *session, const struct row *row)
{
	pid_t pid = row ? row->id : 0;
	struct error error;

	if (pid && !attach_check(&pid, &error))
		say(session, STYLE_ALARM, error.message);
	else
		session->picked = pid;
	return session->picked ? SCREEN_DETACH : SCREEN_CARRY_ON;
}

/* A click on the row that the user has already picked opens it. */
static enum command command_meant(const struct session *session, const struct table *table, struct input input)
{
	const struct open_view *open = session->views.current;
	enum command command = command_of(input.key);

	if (command == COMMAND_CLICK && table && table->anchored && table_row_at(table, input.row) == table->selected &&
	    open->view->offers && open->view->offers(open->state, COMMAND_OPEN))
		return COMMAND_OPEN;
	return binding_in(session->settings->action, command).keys[0] ? command : COMMAND_NONE;
}

static enum screen_request obey(struct session *session, const struct scene *scene, struct input input)
{
	struct figures *figures = &session->figures;
	const struct table *table = views_table(&session->views, scene);
	enum command command = command_meant(session, table, input);

	if (command == COMMAND_OPEN && session->settings->action == ACTION_PICK)
		return pick(session, table_selection(table));
	switch (command) {
	case COMMAND_HELP:
		session->focus = FOCUS_HELP;
		session->help.top = 0;
		break;
	case COMMAND_VIEW:
		if (!views_choose(&session->views, scene, input.key))
			say(session, STYLE_NOTICE, "That view has nothing to show");
		break;
	case COMMAND_NEXT_VIEW:
	case COMMAND_PREVIOUS_VIEW:
		views_step(&session->views, scene, command == COMMAND_NEXT_VIEW);
		break;
	case COMMAND_MODE:
		session->mode = (session->mode + 1) % MODE_COUNT;
		break;
	case COMMAND_SCOPE:
		figures_set_scope(figures, figures_next_scope(figures));
		break;
	case COMMAND_ZERO:
		figures_zero(figures);
		break;
	case COMMAND_PAUSE:
		figures_set_paused(figures, !figures->paused);
		break;
	case COMMAND_SNAPSHOT:
		write_snapshot(session);
		break;
	case COMMAND_FULL_NAMES:
		session->full_names = !session->full_names;
		figures->version++; /* so that the views write their rows anew */
		break;
	case COMMAND_WARNINGS:
		session->warnings_hidden = !session->warnings_hidden;
		break;
	case COMMAND_TYPE:
		return SCREEN_LEND_TERMINAL;
	case COMMAND_QUIT:
		return quit(session);
	default:
		pass_to_view(session, scene, command, input);
	}
	return SCREEN_CARRY_ON;
}

enum screen_request session_press(struct session *session, struct input input)
{
	struct scene scene = session_scene(session);
	bool typed = input.key < PRESS_UP;
	bool repeated = !memcmp(&input, &session->last_input, sizeof(input));

	if (!input.key)
		return SCREEN_CARRY_ON;
	session->last_input = input;
	/* A double click on Quit must not choose the answer that has taken its place. */
	if (!(repeated && session->focus == FOCUS_QUESTION))
		input = buttons_translate(&session->buttons, input);
	say(session, STYLE_PLAIN, NULL);
	if (session->focus == FOCUS_QUESTION)
		return answer_question(session, input.key);
	if (session->focus == FOCUS_HELP && browse_help(session, command_of(input.key)))
		return SCREEN_CARRY_ON;
	if (session->focus == FOCUS_FILTER && typed) {
		edit_filter(session, views_table(&session->views, &scene), input.key);
		return SCREEN_CARRY_ON;
	}
	/* An arrow, a click or a function key ends the typing and does what it always does. */
	session->focus = FOCUS_VIEW;
	return obey(session, &scene, input);
}
