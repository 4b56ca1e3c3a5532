/* One run of the target: starts it or attaches, and serves signals, keys, output and intervals until it is over. */
#pragma once

#include "collection/feed.h"
#include "commands/launched.h"
#include "inspect/loop_lines.h"
#include "report/stream.h"
#include "snapshot/job_directory.h"
#include "symbols/generated/jit_image.h"

struct watch {
	struct settings *settings;
	struct inheritance inheritance;
	struct launched launched; /* its launch's pid is 0 when attached */
	off_t input_start;
	int signals;
	int run_number;
	struct profile *whole;
	struct line_stream *stream; /* opened by the first run, and left for the caller to close */
	struct job_directory job;   /* joined if the report is shared with other tasks */
	bool with_screen;
	int screen_claim;
	bool interrupted;	/* so the command is not run again, however it ends */
	bool lacks_descriptors; /* to measure a launched command */
	bool stepped_aside;	/* for lack of those, or of memory */
	bool leave_command;	/* running, and do not wait for it */

	/* The rest is its own. */
	bool shares_job; /* with the script that runs it */
	bool measuring;
	bool end_command; /* even if it ignores being asked */
	double stop_at;
	struct collection *collection;
	struct held_images generated_code; /* of the last run */
	struct feed feed;
	struct screen *screen;
	struct inspector *inspector; /* for the lines of loops, while a screen or a stream shows them; else NULL */
	struct loop_lines loop_lines;
};

void watch_init(struct watch *watch, struct settings *settings);
void watch_deinit(struct watch *watch);

/* Adds a run to `whole`, and leaves the screen open. False if it could not start. */
bool watch_measure(struct watch *watch, struct error *error);
/* Also prints the command's output that the screen has kept. */
void watch_close_screen(struct watch *watch);
