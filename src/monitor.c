#include "monitor.h"

#include "base/clock.h"
#include "collectors/ranks/job.h"
#include "collectors/ranks/own_rank.h"
#include "collectors/roofline/roofline.h"
#include "collectors/target/attach.h"
#include "collectors/target/capture.h"
#include "collectors/target/cgroup_watch.h"
#include "exact_run.h"
#include "feed.h"
#include "inspect/hot_lines.h"
#include "model/merge.h"
#include "model/series.h"
#include "report/formats.h"
#include "report/output.h"
#include "report/stream.h"
#include "report/stream_sink.h"
#include "reruns.h"
#include "run_facts.h"
#include "signals.h"
#include "ui/screen.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a command that was told to end is still measured, before the report is given without it. */
#define GRACE_SECONDS 2.0

struct monitor {
	struct settings *settings;
	int signals;
	struct inheritance inheritance;
	off_t input_start;
	int run_number;
	struct launch launch; /* its pid is 0 when attached */
	struct capture capture;
	struct collection *collection;
	struct feed feed;
	struct screen *screen;
	struct line_stream *stream;
	struct profile *whole;
	bool measuring;
	double stop_at;
	bool leave_command; /* running, and do not wait for it */
	bool end_command;   /* even if it ignores being asked */
	bool interrupted;   /* so the command is not run again, however it ends */
	bool forward_input;
};

static bool prepare(struct monitor *monitor, struct error *error)
{
	const struct settings *settings = monitor->settings;

	if ((settings->output && !output_check(settings->output, error)) ||
	    !reruns_check(settings, &monitor->input_start, error) ||
	    (settings->exact && !exact_run_prepare(settings, monitor->whole, error)))
		return false;
	inheritance_adapt_own_process(&monitor->inheritance);
	monitor->signals = signals_open(&monitor->inheritance);
	if (monitor->signals < 0)
		return fail(error, STATUS_FAILURE, "cannot watch for signals: %m; raise ulimit -n");
	ARRAY_FOR_EACH (pid, settings->pids)
		if (!attach_check(pid, error))
			return false;
	return !settings->cgroup || cgroup_check(settings->cgroup, error);
}

static bool fork_command(struct monitor *monitor, bool with_screen, struct error *error)
{
	if (with_screen && !capture_init(&monitor->capture, error))
		return false;
	reruns_announce(monitor->run_number, monitor->settings->repeat);
	reruns_rewind(monitor->input_start);
	bool forked = launch_init(&monitor->launch, monitor->settings->operands, &monitor->inheritance,
				  (struct launch_streams){.terminal = monitor->capture.slave, .aside = -1}, error);
	capture_close_slave(&monitor->capture);
	return forked;
}

static bool start(struct monitor *monitor, struct error *error)
{
	const struct settings *settings = monitor->settings;
	bool batch =
		settings->batch || own_rank_runs_unattended() || (settings->stream && sink_is_stdout(settings->stream));
	bool with_screen = !batch && screen_possible(), launching = settings->action == ACTION_LAUNCH;

	monitor->stop_at = INFINITY;
	if (launching && !fork_command(monitor, with_screen, error))
		return false;

	const pid_t *pids = launching ? &monitor->launch.pid : settings->pids.items;
	run_describe(&monitor->whole->run, settings, pids ? pids[0] : 0);
	if (settings->stream && !monitor->stream &&
	    !(monitor->stream = line_stream_open(settings->stream, monitor->whole->run.pid, settings->delay, error)))
		return false;
	if (with_screen) {
		monitor->screen =
			screen_open(settings, (struct screen_sources){monitor->whole, monitor->capture.spool}, error);
		if (!monitor->screen)
			return false;
	}
	monitor->collection =
		collection_create(settings, pids, launching ? 1 : settings->pids.count, monitor->run_number, error);
	monitor->measuring = monitor->collection && (!launching || launch_release(&monitor->launch, error)) &&
			     feed_start(&monitor->feed, monitor->collection, settings, error);
	return monitor->measuring;
}

static void stop_within(struct monitor *monitor, double seconds)
{
	monitor->stop_at = fmin(monitor->stop_at, clock_now() + seconds);
}

static void close_screen(struct monitor *monitor)
{
	screen_close(monitor->screen);
	monitor->screen = NULL;
	capture_print_spool(&monitor->capture);
}

static void suspend(struct monitor *monitor, bool with_command)
{
	if (monitor->screen)
		screen_suspend(monitor->screen);
	if (with_command)
		launch_signal(&monitor->launch, SIGTSTP);
	signals_suspend();
	if (with_command)
		launch_signal(&monitor->launch, SIGCONT);
	if (monitor->screen)
		screen_resume(monitor->screen);
}

/* A launched command gets each signal once, and decides for itself what it means. */
static void pass_on(struct monitor *monitor, struct caught_signal caught)
{
	bool asks_to_end = caught.number != SIGUSR1 && caught.number != SIGUSR2;
	/* With no screen the keyboard is the command's, and Ctrl-C may be a key like any other to it. */
	bool commands_key = caught.from_terminal && caught.number != SIGHUP && !monitor->screen;

	monitor->interrupted |= asks_to_end;
	if (!caught.from_terminal)
		launch_signal(&monitor->launch, caught.number);
	if (asks_to_end && !commands_key)
		stop_within(monitor, GRACE_SECONDS);
}

static void handle_signal(struct monitor *monitor, struct caught_signal caught)
{
	switch (caught.number) {
	case SIGWINCH:
		if (monitor->screen)
			screen_resize(monitor->screen);
		break;
	case SIGCONT:
		if (monitor->screen)
			screen_resume(monitor->screen);
		break;
	case SIGTSTP:
		suspend(monitor, !caught.from_terminal);
		break;
	case SIGCHLD:
		if (monitor->launch.pid && launch_has_exited(&monitor->launch))
			stop_within(monitor, 0);
		break;
	default:
		if (monitor->settings->action == ACTION_LAUNCH)
			pass_on(monitor, caught);
		else
			stop_within(monitor, 0);
	}
}

static void handle_keys(struct monitor *monitor)
{
	enum screen_request request = screen_read_keys(monitor->screen);

	if (screen_mode(monitor->screen) != monitor->settings->mode) {
		monitor->whole->run.mode = monitor->settings->mode = screen_mode(monitor->screen);
		feed_set_mode(&monitor->feed, monitor->settings->mode);
	}
	switch (request) {
	case SCREEN_CARRY_ON:
		break;
	case SCREEN_DETACH:
		monitor->leave_command = true;
		stop_within(monitor, 0);
		break;
	case SCREEN_END_COMMAND:
		monitor->end_command = monitor->interrupted = true;
		launch_end(&monitor->launch, SIGTERM);
		stop_within(monitor, GRACE_SECONDS);
		break;
	case SCREEN_TERMINAL_LOST:
		close_screen(monitor);
		stop_within(monitor, monitor->launch.pid ? GRACE_SECONDS : 0);
		break;
	}
}

static void handle_output(struct monitor *monitor)
{
	if (!capture_pump(&monitor->capture)) {
		close_screen(monitor);
		fputs("pftop: no room to keep the command's output, so the screen has closed; set TMPDIR\n", stderr);
	} else if (monitor->screen) {
		screen_output_grew(monitor->screen);
	}
}

static void handle_interval(struct monitor *monitor)
{
	struct profile *interval = feed_next(&monitor->feed);

	monitor->measuring = interval;
	if (!interval)
		return;
	profile_append(monitor->whole, interval);
	line_stream_add(monitor->stream, interval);
	if (monitor->screen)
		screen_add_interval(monitor->screen, interval);
	profile_destroy(interval);
}

static void handle_events(struct monitor *monitor)
{
	enum { SIGNALS, KEYS, OUTPUT, INPUT, INTERVALS };
	bool takes_input = monitor->forward_input && monitor->capture.master >= 0;
	struct pollfd waits[] = {
		[SIGNALS] = {.fd = monitor->signals, .events = POLLIN},
		[KEYS] = {.fd = monitor->screen ? screen_descriptor(monitor->screen) : -1, .events = POLLIN},
		[OUTPUT] = {.fd = monitor->capture.master, .events = POLLIN},
		[INPUT] = {.fd = takes_input ? STDIN_FILENO : -1, .events = POLLIN},
		[INTERVALS] = {.fd = monitor->measuring ? feed_descriptor(&monitor->feed) : -1, .events = POLLIN},
	};

	poll(waits, COUNT_OF(waits), monitor->measuring ? clock_timeout(monitor->stop_at) : -1);
	for (struct caught_signal caught; waits[SIGNALS].revents && signals_next(monitor->signals, &caught);)
		handle_signal(monitor, caught);
	if (waits[KEYS].revents)
		handle_keys(monitor);
	if (waits[OUTPUT].revents)
		handle_output(monitor);
	if (waits[INPUT].revents)
		monitor->forward_input = capture_forward_input(&monitor->capture);
	if (waits[INTERVALS].revents)
		handle_interval(monitor);
	if (monitor->measuring && clock_now() >= monitor->stop_at) {
		feed_stop(&monitor->feed);
		monitor->stop_at = INFINITY;
	}
}

static void detach(struct monitor *monitor)
{
	struct run *run = &monitor->whole->run;
	struct launch *launch = &monitor->launch;

	run->ending = collection_target_ended(monitor->collection) ? ENDING_GONE : ENDING_DETACHED;
	collection_destroy(monitor->collection);
	monitor->collection = NULL;
	/* One that has changed its user cannot be killed, and must not be waited for with the screen open. */
	bool killed = monitor->end_command && launch_end(launch, SIGKILL);
	if (!launch->pid || !(killed || run->ending == ENDING_GONE || launch_has_exited(launch)))
		return;
	launch_reap(launch);
	run->ending = WIFSIGNALED(launch->wait_status) ? ENDING_SIGNALED : ENDING_EXITED;
	run->ending_code =
		run->ending == ENDING_SIGNALED ? WTERMSIG(launch->wait_status) : WEXITSTATUS(launch->wait_status);
	if (launch->peak_bytes > launch->borrowed_bytes)
		tally_add(&monitor->whole->total, Q_PEAK_MEMORY, amount_from_os(launch->peak_bytes));
}

static bool measure(struct monitor *monitor, struct error *error)
{
	if (!start(monitor, error))
		return false;
	while (monitor->measuring)
		handle_events(monitor);
	detach(monitor);
	line_stream_end_run(monitor->stream);
	/* A Ctrl-C that came while the run was ending must still stop the next one. */
	for (struct caught_signal caught; signals_next(monitor->signals, &caught);)
		handle_signal(monitor, caught);
	return true;
}

static bool ran_to_its_end(const struct monitor *monitor)
{
	return !monitor->interrupted && monitor->whole->run.ending == ENDING_EXITED;
}

static bool ran_well(const struct monitor *monitor)
{
	return ran_to_its_end(monitor) && !monitor->whole->run.ending_code;
}

/* Follows the first run, and leaves in `whole` the mean of those that went well. False if one could not start. */
static bool repeat(struct monitor *monitor, struct error *error)
{
	int count = monitor->settings->repeat;
	bool started = true;

	if (!ran_well(monitor)) {
		reruns_note_stop(monitor->whole, monitor->whole->run, 0, count);
		return true;
	}
	struct series *series = series_create();
	do {
		series_add(series, monitor->whole);
		monitor->whole = profile_create();
	} while (++monitor->run_number < count && (started = measure(monitor, error)) && ran_well(monitor));

	struct profile *mean = series_finish(series);
	if (monitor->run_number < count)
		reruns_note_stop(mean, monitor->whole->run, monitor->run_number, count);
	profile_destroy(monitor->whole);
	monitor->whole = mean;
	return started;
}

static void count_exactly(struct monitor *monitor)
{
	bool series_stopped = monitor->settings->repeat > 1 && monitor->run_number < monitor->settings->repeat;

	if (!ran_to_its_end(monitor) || series_stopped) {
		exact_run_skip(monitor->whole);
		return;
	}
	close_screen(monitor);
	reruns_rewind(monitor->input_start);
	exact_run(monitor->settings->operands, monitor->inheritance, monitor->signals, monitor->whole);
}

/* The file comes first, as a terminal that is stuck or lost must not cost it. */
static bool report(struct monitor *monitor, struct error *error)
{
	const struct settings *settings = monitor->settings;

	job_conclude(monitor->whole);
	if (settings->output || settings->proginf != PROGINF_NO)
		hot_lines_find(monitor->whole);
	bool saved = !settings->output || output_write(settings->output, monitor->whole, settings, error);
	close_screen(monitor);
	if (settings->proginf != PROGINF_NO && !(settings->output && identity_of_self().id.number)) {
		AUTO_FREE char *text = proginf_text(monitor->whole, proginf_style_of(settings));

		own_rank_print(text);
	} else {
		line_stream_warn(monitor->whole);
	}
	return saved;
}

static int wait_for_command(struct monitor *monitor)
{
	if (monitor->launch.pid && monitor->leave_command)
		return EXIT_SUCCESS;
	monitor->forward_input = isatty(STDIN_FILENO);
	while (!launch_has_exited(&monitor->launch))
		handle_events(monitor);
	launch_reap(&monitor->launch);
	return launch_exit_status(&monitor->launch);
}

bool monitor_run(struct settings *settings, int *status, struct error *error)
{
	struct monitor monitor = {.settings = settings,
				  .signals = -1,
				  .launch = {.gate = -1},
				  .capture = CAPTURE_NONE,
				  .whole = profile_create()};
	bool succeeded = prepare(&monitor, error) && measure(&monitor, error);
	bool all_started = succeeded && (settings->repeat == 1 || repeat(&monitor, error));

	line_stream_close(monitor.stream, monitor.whole);
	if (succeeded) {
		if (settings->exact)
			count_exactly(&monitor);
		if (settings->roofline)
			roofline_measure(monitor.whole);
		succeeded = report(&monitor, error) && all_started;
		if (all_started)
			*status = wait_for_command(&monitor);
	}
	close_screen(&monitor);
	collection_destroy(monitor.collection);
	launch_deinit(&monitor.launch);
	capture_deinit(&monitor.capture);
	profile_destroy(monitor.whole);
	cleanup_close(&monitor.signals);
	return succeeded;
}
