/* What the user has chosen on the screen, and how keys change it. Needs no terminal. */
#pragma once

#include "ui/screen.h"
#include "ui/views/views.h"
#include "ui/widgets/adviser.h"
#include "ui/widgets/page.h"

/* What the keys go to. */
enum focus { FOCUS_VIEW, FOCUS_FILTER, FOCUS_HELP, FOCUS_QUESTION };

struct session {
	const struct settings *settings;
	struct figures figures;
	struct views views;
	struct adviser adviser;
	struct short_names names;
	unsigned long names_version; /* of the figures whose functions it has */
	struct page help;
	struct buttons buttons;
	struct input last_input;
	const struct process_list *processes;
	pid_t picked; /* 0 until Enter is pressed on one of them */
	enum mode mode;
	enum focus focus;
	bool warnings_hidden, full_names;
	int output;
	off_t output_size; /* as last looked at; it stands still during a pause */
	char *message;	   /* shown until the next key; may be NULL */
	enum style message_style;
};

void session_init(struct session *session, const struct settings *settings, struct screen_sources sources);
void session_deinit(struct session *session);
struct scene session_scene(struct session *session);
enum screen_request session_press(struct session *session, struct input input);
