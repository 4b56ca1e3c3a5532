#include "commands/browse.h"

#include "base/clock.h"
#include "base/terminal_modes.h"
#include "collectors/target/process_list.h"
#include "commands/monitor.h"
#include "commands/signals.h"
#include "snapshot/merge.h"
#include "ui/screen.h"

#include <math.h>
#include <poll.h>
#include <unistd.h>

/* Between the first two readings of the processes: enough clock ticks to tell which are busy. */
#define FIRST_READING_SECONDS 0.25
#define CATCH_UP_SECONDS 1.0

struct browser {
	struct screen *screen;
	struct inheritance inheritance;
	int signals;
};

static bool browser_init(struct browser *browser, const struct settings *settings, const struct profile *profile,
			 struct error *error)
{
	*browser = (struct browser){0};
	browser->signals = signals_open(&browser->inheritance);
	if (browser->signals < 0)
		return fail(error, STATUS_FAILURE, "cannot watch for signals: %m; raise ulimit -n");
	browser->screen = screen_open(settings, (struct screen_sources){.whole = profile, .output = -1}, error);
	return browser->screen;
}

static void browser_deinit(struct browser *browser)
{
	screen_close(browser->screen);
	cleanup_close(&browser->signals);
	sigprocmask(SIG_SETMASK, &browser->inheritance.signal_mask, NULL);
}

/* False for a signal that asks pftop to end. */
static bool obey_signal(struct screen *screen, int number)
{
	if (number == SIGTSTP) {
		screen_suspend(screen);
		signals_suspend(SIGTSTP);
	}
	if (number == SIGTSTP || number == SIGCONT)
		screen_resume(screen);
	else if (number == SIGWINCH)
		screen_resize(screen);
	else
		return number == SIGCHLD;
	return true;
}

/* False once the user has left. */
static bool browse_until(struct browser *browser, double deadline)
{
	do {
		struct pollfd waits[] = {{.fd = browser->signals, .events = POLLIN},
					 {.fd = screen_descriptor(browser->screen), .events = POLLIN}};

		poll(waits, COUNT_OF(waits), clock_timeout(fmin(deadline, clock_now() + CATCH_UP_SECONDS)));
		for (struct caught_signal caught; signals_next(browser->signals, &caught);)
			if (!obey_signal(browser->screen, caught.number))
				return false;
		if (!waits[1].revents)
			screen_catch_up(browser->screen);
		else if (screen_read_keys(browser->screen) != SCREEN_CARRY_ON)
			return false;
	} while (clock_now() < deadline);
	return true;
}

bool browse_snapshots(const struct settings *settings, struct error *error)
{
	struct profile *profile = snapshots_read_merged(settings->operands, error);
	struct browser browser;
	bool shown = false;

	if (profile && terminal_is_withheld()) {
		fail(error, STATUS_USAGE, TERMINAL_WITHHELD);
	} else if (profile && (settings->batch || !screen_possible())) {
		fail(error, STATUS_USAGE, "'pftop view' needs a terminal; use 'pftop report FILE...' for text");
	} else if (profile) {
		shown = browser_init(&browser, settings, profile, error);
		if (shown)
			browse_until(&browser, INFINITY);
		browser_deinit(&browser);
	}
	profile_destroy(profile);
	return shown;
}

/* Leaves *pid 0 if the user picks none. */
static bool pick(const struct settings *settings, struct process_list *processes, pid_t *pid, struct error *error)
{
	struct profile *nothing = profile_create();
	struct browser browser;
	bool shown = browser_init(&browser, settings, nothing, error);

	for (bool browsing = shown; browsing;) {
		double delay = processes->read_at ? settings->delay : FIRST_READING_SECONDS;

		process_list_read(processes);
		screen_show_processes(browser.screen, processes);
		browsing = browse_until(&browser, clock_now() + delay);
		*pid = screen_picked(browser.screen);
	}
	browser_deinit(&browser);
	profile_destroy(nothing);
	return shown;
}

static bool refuse_several(const struct process_list *processes, struct error *error)
{
	fprintf(stderr, "%7s %-8s %s\n", "PID", "USER", "COMMAND");
	ARRAY_FOR_EACH (process, processes->all)
		fprintf(stderr, "%7d %-8s %s\n", process->pid, process->user, process->command);
	return fail(error, STATUS_USAGE, "%zu processes are named '%.60s'; choose with -p PID[,PID...]",
		    processes->all.count, processes->name);
}

/* Leaves *pid 0 if the user is to pick among several. */
static bool find_by_name(const struct settings *settings, struct process_list *processes, pid_t *pid,
			 struct error *error)
{
	process_list_read(processes);
	/* Too little time will have passed at the picker's first reading to tell which are busy. */
	processes->read_at = 0;
	if (!processes->all.count)
		return fail(error, STATUS_USAGE,
			    "'%.60s' is not a process id, and no process%s has that name; run 'pftop' for a list",
			    processes->name, geteuid() ? " of yours" : "");
	if (processes->all.count > 1)
		return (!settings->batch && screen_possible()) || refuse_several(processes, error);
	*pid = processes->all.items[0].pid;
	return true;
}

bool browse_processes(struct settings *settings, int *status, struct error *error)
{
	struct process_list processes;
	pid_t pid = 0;

	if (!settings->process_name && terminal_is_withheld())
		return fail(error, STATUS_USAGE, TERMINAL_WITHHELD);
	if (!settings->process_name && !screen_possible())
		return fail(error, STATUS_USAGE,
			    "nothing to watch; use 'pftop -p PID' or 'pftop -- COMMAND', or see 'pftop --help'");
	if (!process_list_init(&processes))
		return fail(error, STATUS_FAILURE, "cannot list processes; check that /proc is mounted");
	processes.name = settings->process_name;
	bool succeeded = (!processes.name || find_by_name(settings, &processes, &pid, error)) &&
			 (pid || pick(settings, &processes, &pid, error));
	process_list_deinit(&processes);
	if (!pid)
		return succeeded;
	settings->action = ACTION_ATTACH;
	settings_add_pid(settings, pid);
	return monitor_run(settings, status, error);
}
