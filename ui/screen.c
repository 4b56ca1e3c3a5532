#include "ui/screen.h"

#include "base/clock.h"
#include "base/terminal_modes.h"
#include "ui/frame.h"
#include "ui/terminal/terminal.h"

#include <fcntl.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

/* A command that floods its output must not cost a frame per write. */
#define SECONDS_BETWEEN_OUTPUT_FRAMES 0.1

struct screen {
	struct terminal *terminal;
	struct canvas canvas;
	struct session session;
	int wakers; /* the terminal, and the thread that reads code */
	double last_frame;
	bool frame_owed;
	bool suspended;
	bool lent, ever_lent;
};

/* A terminal that has stopped reading gets no more frames, so that collection goes on. */
static void draw(struct screen *screen)
{
	screen->suspended |= terminal_in_background(screen->terminal);
	screen->frame_owed = screen->suspended || !terminal_takes_output(screen->terminal);
	if (screen->frame_owed)
		return;
	frame_draw(&screen->session, canvas_begin(&screen->canvas));
	canvas_show();
	screen->last_frame = clock_now();
}

bool screen_possible(void)
{
	AUTO_CLOSE int terminal = terminal_open_in_foreground();
	const char *type = getenv("TERM");

	return terminal >= 0 && type && *type && strcmp(type, "dumb") != 0;
}

static void wake_for(const struct screen *screen, int descriptor)
{
	epoll_ctl(screen->wakers, EPOLL_CTL_ADD, descriptor, &(struct epoll_event){.events = EPOLLIN});
}

struct screen *screen_open(const struct settings *settings, struct screen_sources sources, struct error *error)
{
	int wakers = epoll_create1(EPOLL_CLOEXEC);

	if (wakers < 0) {
		fail(error, STATUS_FAILURE, "cannot watch the terminal: %m; raise ulimit -n");
		return NULL;
	}
	struct terminal *terminal = terminal_open(error);
	if (!terminal) {
		close(wakers);
		return NULL;
	}
	struct screen *screen = allocate(sizeof(*screen));
	screen->terminal = terminal;
	canvas_init(&screen->canvas, settings->color);
	session_init(&screen->session, settings, sources);
	screen->wakers = wakers;
	wake_for(screen, terminal_descriptor(terminal));
	wake_for(screen, inspector_descriptor(screen->session.adviser.inspector));
	draw(screen);
	return screen;
}

void screen_close(struct screen *screen)
{
	if (!screen)
		return;
	close(screen->wakers);
	terminal_close(screen->terminal);
	session_deinit(&screen->session);
	free(screen);
}

void screen_add_interval(struct screen *screen, const struct profile *interval)
{
	screen->frame_owed |= figures_add(&screen->session.figures, interval);
	screen_catch_up(screen);
}

void screen_catch_up(struct screen *screen)
{
	/* A shell sends no signal when it brings a running job to the foreground. */
	if (screen->suspended)
		screen_resume(screen);
	else if (screen->frame_owed)
		draw(screen);
}

void screen_output_grew(struct screen *screen)
{
	const struct session *session = &screen->session;

	/* The first output also makes the view's tab appear. */
	if (session->figures.paused || (session->views.current->view != &output_view && session->output_size))
		return;
	screen->frame_owed = true;
	if (!session->output_size || clock_now() - screen->last_frame >= SECONDS_BETWEEN_OUTPUT_FRAMES)
		draw(screen);
}

void screen_show_processes(struct screen *screen, const struct process_list *processes)
{
	screen->session.processes = processes;
	screen->session.figures.version++;
	draw(screen);
}

pid_t screen_picked(const struct screen *screen)
{
	return screen->session.picked;
}

int screen_descriptor(const struct screen *screen)
{
	return screen->suspended ? -1 : screen->wakers;
}

enum screen_request screen_read_keys(struct screen *screen)
{
	struct input input;

	inspector_acknowledge(screen->session.adviser.inspector);
	if (terminal_lost(screen->terminal))
		return SCREEN_TERMINAL_LOST;
	while (!screen->suspended && terminal_read(screen->terminal, &input)) {
		if (input.key == PRESS_SUSPEND) {
			screen_suspend(screen);
			kill(0, SIGTSTP);
			break;
		}
		enum screen_request request = session_press(&screen->session, input);

		if (request != SCREEN_CARRY_ON) {
			draw(screen);
			return request;
		}
		if (command_of(input.key) == COMMAND_REDRAW)
			terminal_reset(screen->terminal);
		/* The next key may depend on this one's layout, even if it is typed before the frame is shown. */
		frame_draw(&screen->session, canvas_begin(&screen->canvas));
	}
	draw(screen);
	return SCREEN_CARRY_ON;
}

void screen_resize(struct screen *screen)
{
	if (screen->suspended)
		return;
	terminal_reset(screen->terminal);
	draw(screen);
}

void screen_suspend(struct screen *screen)
{
	terminal_suspend(screen->terminal);
	screen->suspended = true;
}

void screen_resume(struct screen *screen)
{
	/* Touching the terminal after `bg` or `kill %1` would stop pftop again, and a launched command with it. */
	screen->suspended = screen->lent || terminal_in_background(screen->terminal);
	if (screen->suspended)
		return;
	terminal_resume(screen->terminal);
	draw(screen);
}

void screen_lend(struct screen *screen)
{
	screen_suspend(screen);
	/* Only the first time is the cursor sure to be on a line of its own. */
	if (!screen->ever_lent)
		terminal_say(screen->terminal,
			     "pftop: the command has the terminal until it is answered; Ctrl-] returns to the screen");
	screen->lent = screen->ever_lent = true;
}

void screen_reclaim(struct screen *screen)
{
	screen->lent = false;
	screen_resume(screen);
}

enum mode screen_mode(const struct screen *screen)
{
	return screen->session.mode;
}
