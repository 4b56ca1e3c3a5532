/* One run of the target: starts it or attaches, and serves signals, keys, output and intervals until it is over. */
#pragma once

#include "collectors/target/capture.h"
#include "collectors/target/launch.h"
#include "feed.h"
#include "report/stream.h"

struct watch {
	struct settings *settings;
	int signals;
	struct inheritance inheritance;
	off_t input_start;
	int run_number;
	struct profile *whole;
	struct line_stream *stream; /* opened by the first run, and left for the caller to close */
	bool interrupted;	    /* so the command is not run again, however it ends */

	/* The rest is its own. */
	struct launch launch; /* its pid is 0 when attached */
	struct capture capture;
	struct collection *collection;
	struct feed feed;
	struct screen *screen;
	bool measuring;
	double stop_at;
	bool leave_command; /* running, and do not wait for it */
	bool end_command;   /* even if it ignores being asked */
	bool forward_input;
};

void watch_init(struct watch *watch, struct settings *settings);
void watch_deinit(struct watch *watch);

/* Adds a run to `whole`, and leaves the screen open. False if it could not start. */
bool watch_measure(struct watch *watch, struct error *error);
/* Also prints the command's output that the screen has kept. */
void watch_close_screen(struct watch *watch);
/* For a command that outlasts the measuring. Gives the status to exit with. */
int watch_wait_for_command(struct watch *watch);
