#include "ui/terminal/terminal.h"

#include "base/memory.h"
#include "base/terminal_modes.h"
#include "ui/terminal/guard.h"

#include <curses.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>

/* How long the rest of a key's escape sequence may trail its first byte. */
#define ESCAPE_MILLISECONDS 20

struct terminal {
	FILE *stream;
	SCREEN *curses;
	WINDOW *keyboard;	    /* a pad, because reading from a window would also write it out */
	ARRAY(MEVENT) mouse_events; /* that are still to be read, the newest first */
	struct termios shell_modes, screen_modes;
	struct terminal_guard guard; /* while curses has the terminal */
};

static void do_nothing(int number)
{
	(void)number;
}

/*
 * Curses claims each of these signals that has no handler, and then ignores SIGTSTP during every update, which would
 * discard a Ctrl-Z that is waiting in the caller's signalfd.
 */
static SCREEN *start_curses_without_handlers(FILE *stream)
{
	static const int claimed[] = {SIGINT, SIGTERM, SIGTSTP, SIGWINCH};
	struct sigaction saved[COUNT_OF(claimed)];

	for (size_t i = 0; i < COUNT_OF(claimed); i++)
		sigaction(claimed[i], &(struct sigaction){.sa_handler = do_nothing}, &saved[i]);
	SCREEN *curses = newterm(NULL, stream, stream);
	for (size_t i = 0; i < COUNT_OF(claimed); i++)
		sigaction(claimed[i], &saved[i], NULL);
	return curses;
}

/*
 * A script that runs pftop would stop at once, and the shell would print its prompt on the screen. So Ctrl-Z is then
 * read as a key.
 */
static bool must_leave_before_job_stops(void)
{
	return getpgrp() != getpid() && !kill(getpgrp(), 0);
}

static void set_modes(const struct terminal *terminal)
{
	struct termios modes;

	cbreak();
	noecho();
	/* Ctrl-S would block the next write, and collection with it. */
	if (tcgetattr(terminal_descriptor(terminal), &modes) == 0) {
		modes.c_iflag &= ~IXON;
		if (must_leave_before_job_stops())
			modes.c_cc[VSUSP] = _POSIX_VDISABLE;
		tcsetattr(terminal_descriptor(terminal), TCSANOW, &modes);
	}
	def_prog_mode();
	nodelay(terminal->keyboard, true);
	keypad(terminal->keyboard, true);
	set_escdelay(ESCAPE_MILLISECONDS);
	typeahead(-1);
	curs_set(0);
	mouseinterval(0);
	mousemask(BUTTON1_PRESSED | BUTTON4_PRESSED | BUTTON5_PRESSED, NULL);
}

/* Asked beforehand, because newterm() accepts a terminal that is no use, and leaks when it refuses one. */
static const char *fault_of_type(FILE *stream)
{
	int status;

	if (setupterm(NULL, fileno(stream), &status) != OK)
		return "is unknown";
	bool addressable = tigetstr("cup");
	del_curterm(cur_term);
	return addressable ? NULL : "cannot move its cursor";
}

/* What endwin() would write. */
static char *leaving_sequence(void)
{
	static const char *const capabilities[] = {"sgr0", "rmkx", "cnorm", "rmcup"};
	static const char mouse_off[] = "\033[?1006;1000l";
	struct text_buffer text;
	FILE *stream = text_buffer_open(&text);

	fputs(has_mouse() ? mouse_off : "", stream);
	for (size_t i = 0; i < COUNT_OF(capabilities); i++) {
		const char *sequence = tigetstr(capabilities[i]) ?: "";

		fwrite(sequence, 1, strcspn(sequence, "$"), stream); /* without its delay */
	}
	fputc('\r', stream);
	return text_buffer_close(&text);
}

static void start_guard(struct terminal *terminal)
{
	AUTO_FREE char *leave = leaving_sequence();

	tcgetattr(terminal_descriptor(terminal), &terminal->screen_modes);
	terminal->guard = terminal_guard_start(terminal_descriptor(terminal), &terminal->shell_modes,
					       &terminal->screen_modes, leave);
}

struct terminal *terminal_open(struct error *error)
{
	FILE *stream = fopen("/dev/tty", "r+e");

	if (!stream) {
		fail(error, STATUS_FAILURE, "cannot open /dev/tty: %m; use -b for a report without the screen");
		return NULL;
	}
	struct termios shell_modes = {0};
	tcgetattr(fileno(stream), &shell_modes);
	const char *fault = fault_of_type(stream), *type = getenv("TERM");
	SCREEN *curses = fault ? NULL : start_curses_without_handlers(stream);
	if (!curses) {
		fail(error, STATUS_FAILURE, "terminal type '%s' %s; set TERM (to xterm, say) or use -b",
		     type ? type : "", fault ? fault : "could not be set up");
		fclose(stream);
		return NULL;
	}
	struct terminal *terminal = allocate(sizeof(*terminal));
	*terminal = (struct terminal){
		.stream = stream, .curses = curses, .keyboard = newpad(1, 1), .shell_modes = shell_modes};
	set_modes(terminal);
	start_guard(terminal);
	terminal_reset(terminal);
	return terminal;
}

/* The shell would take mouse events, such as those of a wheel that still turns, for typing. */
static void discard_input(const struct terminal *terminal)
{
	set_term(terminal->curses);
	if (isendwin() || terminal_in_background(terminal))
		return;
	mousemask(0, NULL);
	tcflush(terminal_descriptor(terminal), TCIFLUSH);
}

void terminal_close(struct terminal *terminal)
{
	discard_input(terminal);
	terminal_suspend(terminal);
	delwin(terminal->keyboard);
	delscreen(terminal->curses);
	fclose(terminal->stream);
	free(terminal->mouse_events.items);
	free(terminal);
}

/* If a script that runs pftop has died, a shell may have the terminal already, with modes of its own. */
static void end_curses(const struct terminal *terminal)
{
	struct termios now;
	bool taken = terminal_in_background(terminal) && !tcgetattr(terminal_descriptor(terminal), &now) &&
		     !terminal_modes_equal(&now, &terminal->screen_modes);

	endwin();
	if (taken)
		tcsetattr(terminal_descriptor(terminal), TCSANOW, &now);
}

void terminal_suspend(struct terminal *terminal)
{
	set_term(terminal->curses);
	if (!isendwin())
		end_curses(terminal);
	terminal_guard_end(&terminal->guard);
}

void terminal_say(struct terminal *terminal, const char *line)
{
	dprintf(terminal_descriptor(terminal), "%s\n", line);
}

void terminal_resume(struct terminal *terminal)
{
	/* After SIGSTOP curses never left, though the shell has had the terminal since. */
	terminal_suspend(terminal);
	doupdate();
	start_guard(terminal);
	terminal_reset(terminal);
}

void terminal_reset(struct terminal *terminal)
{
	struct winsize size;

	if (ioctl(terminal_descriptor(terminal), TIOCGWINSZ, &size) == 0 && size.ws_row && size.ws_col)
		resize_term(size.ws_row, size.ws_col);
	clearok(curscr, true);
}

int terminal_descriptor(const struct terminal *terminal)
{
	return fileno(terminal->stream);
}

bool terminal_in_background(const struct terminal *terminal)
{
	pid_t owner = tcgetpgrp(terminal_descriptor(terminal));

	return owner > 0 && owner != getpgrp();
}

static int poll_now(const struct terminal *terminal, short events)
{
	struct pollfd watch = {.fd = terminal_descriptor(terminal), .events = events};

	return poll(&watch, 1, 0) > 0 ? watch.revents : 0;
}

bool terminal_lost(const struct terminal *terminal)
{
	return poll_now(terminal, 0) & (POLLHUP | POLLERR | POLLNVAL);
}

bool terminal_takes_output(const struct terminal *terminal)
{
	return poll_now(terminal, POLLOUT) == POLLOUT;
}

/* Curses gives one key for all the events that came together, as those of a double click may. */
static void gather_mouse_events(struct terminal *terminal)
{
	for (MEVENT event; getmouse(&event) == OK;)
		*ARRAY_PUSH(terminal->mouse_events) = event;
}

static struct input read_mouse(struct terminal *terminal)
{
	if (!terminal->mouse_events.count)
		return (struct input){0};
	MEVENT event = terminal->mouse_events.items[--terminal->mouse_events.count];
	if (event.bstate & BUTTON1_PRESSED)
		return (struct input){PRESS_CLICK, event.y, event.x};
	if (event.bstate & BUTTON4_PRESSED)
		return (struct input){.key = PRESS_WHEEL_UP};
	return (struct input){.key = event.bstate & BUTTON5_PRESSED ? PRESS_WHEEL_DOWN : 0};
}

static uint32_t function_key(wint_t code)
{
	static const struct {
		wint_t code;
		uint32_t key;
	} keys[] = {
		{KEY_UP, PRESS_UP},
		{KEY_DOWN, PRESS_DOWN},
		{KEY_LEFT, PRESS_LEFT},
		{KEY_RIGHT, PRESS_RIGHT},
		{KEY_PPAGE, PRESS_PAGE_UP},
		{KEY_NPAGE, PRESS_PAGE_DOWN},
		{KEY_HOME, PRESS_HOME},
		{KEY_END, PRESS_END},
		{KEY_BTAB, PRESS_BACK_TAB},
		{KEY_ENTER, PRESS_ENTER},
		{KEY_F(1), PRESS_F1},
		{KEY_F(10), PRESS_F10},
		{KEY_BACKSPACE, PRESS_BACKSPACE},
	};

	for (size_t i = 0; i < COUNT_OF(keys); i++)
		if (keys[i].code == code)
			return keys[i].key;
	return 0;
}

/* Esc alone, or a sequence that terminfo lacks, whose bytes must not be taken for commands. */
static uint32_t read_after_escape(WINDOW *keyboard)
{
	int next = wgetch(keyboard);

	if (next != '[' && next != 'O') {
		if (next != ERR)
			ungetch(next);
		return PRESS_ESCAPE;
	}
	do
		next = wgetch(keyboard);
	while (next >= ' ' && next < '@');
	return 0;
}

bool terminal_read(struct terminal *terminal, struct input *input)
{
	wint_t code = KEY_MOUSE;
	int kind = terminal->mouse_events.count ? KEY_CODE_YES : wget_wch(terminal->keyboard, &code);

	if (kind == ERR)
		return false;
	if (kind == KEY_CODE_YES && code == KEY_MOUSE && !terminal->mouse_events.count)
		gather_mouse_events(terminal);
	if (kind == KEY_CODE_YES)
		*input = code == KEY_MOUSE ? read_mouse(terminal) : (struct input){.key = function_key(code)};
	else if (code != _POSIX_VDISABLE && code == terminal->shell_modes.c_cc[VSUSP])
		*input = (struct input){.key = PRESS_SUSPEND};
	else if (code == PRESS_ESCAPE)
		*input = (struct input){.key = read_after_escape(terminal->keyboard)};
	else
		*input = (struct input){.key = code == '\r' ? PRESS_ENTER : code == '\b' ? PRESS_BACKSPACE : code};
	return true;
}
