#include "watch.h"

#include "base/clock.h"
#include "collectors/ranks/own_rank.h"
#include "model/merge.h"
#include "report/stream_sink.h"
#include "reruns.h"
#include "run_facts.h"
#include "signals.h"
#include "ui/screen.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long a command that was told to end is still measured, before the report is given without it. */
#define GRACE_SECONDS 2.0

void watch_init(struct watch *watch, struct settings *settings)
{
	*watch = (struct watch){.settings = settings,
				.signals = -1,
				.whole = profile_create(),
				.launch = {.gate = -1},
				.capture = CAPTURE_NONE};
}

void watch_deinit(struct watch *watch)
{
	watch_close_screen(watch);
	collection_destroy(watch->collection);
	launch_deinit(&watch->launch);
	capture_deinit(&watch->capture);
	profile_destroy(watch->whole);
	cleanup_close(&watch->signals);
}

static bool fork_command(struct watch *watch, bool with_screen, struct error *error)
{
	if (with_screen && !capture_init(&watch->capture, error))
		return false;
	reruns_announce(watch->run_number, watch->settings->repeat);
	reruns_rewind(watch->input_start);
	bool forked = launch_init(&watch->launch, watch->settings->operands, &watch->inheritance,
				  (struct launch_streams){.terminal = watch->capture.slave, .aside = -1}, error);
	capture_close_slave(&watch->capture);
	return forked;
}

static bool start(struct watch *watch, struct error *error)
{
	const struct settings *settings = watch->settings;
	bool batch =
		settings->batch || own_rank_runs_unattended() || (settings->stream && sink_is_stdout(settings->stream));
	bool with_screen = !batch && screen_possible(), launching = settings->action == ACTION_LAUNCH;

	watch->stop_at = INFINITY;
	if (launching && !fork_command(watch, with_screen, error))
		return false;

	const pid_t *pids = launching ? &watch->launch.pid : settings->pids.items;
	run_describe(&watch->whole->run, settings, pids ? pids[0] : 0);
	if (settings->stream && !watch->stream &&
	    !(watch->stream = line_stream_open(settings->stream, watch->whole->run.pid, settings->delay, error)))
		return false;
	if (with_screen) {
		watch->screen =
			screen_open(settings, (struct screen_sources){watch->whole, watch->capture.spool}, error);
		if (!watch->screen)
			return false;
	}
	watch->collection =
		collection_create(settings, pids, launching ? 1 : settings->pids.count, watch->run_number, error);
	watch->measuring = watch->collection && (!launching || launch_release(&watch->launch, error)) &&
			   feed_start(&watch->feed, watch->collection, settings, error);
	return watch->measuring;
}

static void stop_within(struct watch *watch, double seconds)
{
	watch->stop_at = fmin(watch->stop_at, clock_now() + seconds);
}

void watch_close_screen(struct watch *watch)
{
	screen_close(watch->screen);
	watch->screen = NULL;
	capture_print_spool(&watch->capture);
}

static void suspend(struct watch *watch, bool with_command)
{
	if (watch->screen)
		screen_suspend(watch->screen);
	if (with_command)
		launch_signal(&watch->launch, SIGTSTP);
	signals_suspend();
	if (with_command)
		launch_signal(&watch->launch, SIGCONT);
	if (watch->screen)
		screen_resume(watch->screen);
}

/* A launched command gets each signal once, and decides for itself what it means. */
static void pass_on(struct watch *watch, struct caught_signal caught)
{
	bool asks_to_end = caught.number != SIGUSR1 && caught.number != SIGUSR2;
	/* With no screen the keyboard is the command's, and Ctrl-C may be a key like any other to it. */
	bool commands_key = caught.from_terminal && caught.number != SIGHUP && !watch->screen;

	watch->interrupted |= asks_to_end;
	if (!caught.from_terminal)
		launch_signal(&watch->launch, caught.number);
	if (asks_to_end && !commands_key)
		stop_within(watch, GRACE_SECONDS);
}

static void handle_signal(struct watch *watch, struct caught_signal caught)
{
	switch (caught.number) {
	case SIGWINCH:
		if (watch->screen)
			screen_resize(watch->screen);
		break;
	case SIGCONT:
		if (watch->screen)
			screen_resume(watch->screen);
		break;
	case SIGTSTP:
		suspend(watch, !caught.from_terminal);
		break;
	case SIGCHLD:
		if (watch->launch.pid && launch_has_exited(&watch->launch))
			stop_within(watch, 0);
		break;
	default:
		if (watch->settings->action == ACTION_LAUNCH)
			pass_on(watch, caught);
		else
			stop_within(watch, 0);
	}
}

static void handle_keys(struct watch *watch)
{
	enum screen_request request = screen_read_keys(watch->screen);

	if (screen_mode(watch->screen) != watch->settings->mode) {
		watch->whole->run.mode = watch->settings->mode = screen_mode(watch->screen);
		feed_set_mode(&watch->feed, watch->settings->mode);
	}
	switch (request) {
	case SCREEN_CARRY_ON:
		break;
	case SCREEN_DETACH:
		watch->leave_command = true;
		stop_within(watch, 0);
		break;
	case SCREEN_END_COMMAND:
		watch->end_command = watch->interrupted = true;
		launch_end(&watch->launch, SIGTERM);
		stop_within(watch, GRACE_SECONDS);
		break;
	case SCREEN_TERMINAL_LOST:
		watch_close_screen(watch);
		stop_within(watch, watch->launch.pid ? GRACE_SECONDS : 0);
		break;
	}
}

static void handle_output(struct watch *watch)
{
	if (!capture_pump(&watch->capture)) {
		watch_close_screen(watch);
		fputs("pftop: no room to keep the command's output, so the screen has closed; set TMPDIR\n", stderr);
	} else if (watch->screen) {
		screen_output_grew(watch->screen);
	}
}

static void handle_interval(struct watch *watch)
{
	struct profile *interval = feed_next(&watch->feed);

	watch->measuring = interval;
	if (!interval)
		return;
	profile_append(watch->whole, interval);
	line_stream_add(watch->stream, interval);
	if (watch->screen)
		screen_add_interval(watch->screen, interval);
	profile_destroy(interval);
}

static void handle_events(struct watch *watch)
{
	enum { SIGNALS, KEYS, OUTPUT, INPUT, INTERVALS };
	bool takes_input = watch->forward_input && watch->capture.master >= 0;
	struct pollfd waits[] = {
		[SIGNALS] = {.fd = watch->signals, .events = POLLIN},
		[KEYS] = {.fd = watch->screen ? screen_descriptor(watch->screen) : -1, .events = POLLIN},
		[OUTPUT] = {.fd = watch->capture.master, .events = POLLIN},
		[INPUT] = {.fd = takes_input ? STDIN_FILENO : -1, .events = POLLIN},
		[INTERVALS] = {.fd = watch->measuring ? feed_descriptor(&watch->feed) : -1, .events = POLLIN},
	};

	poll(waits, COUNT_OF(waits), watch->measuring ? clock_timeout(watch->stop_at) : -1);
	for (struct caught_signal caught; waits[SIGNALS].revents && signals_next(watch->signals, &caught);)
		handle_signal(watch, caught);
	if (waits[KEYS].revents)
		handle_keys(watch);
	if (waits[OUTPUT].revents)
		handle_output(watch);
	if (waits[INPUT].revents)
		watch->forward_input = capture_forward_input(&watch->capture);
	if (waits[INTERVALS].revents)
		handle_interval(watch);
	if (watch->measuring && clock_now() >= watch->stop_at) {
		feed_stop(&watch->feed);
		watch->stop_at = INFINITY;
	}
}

static void detach(struct watch *watch)
{
	struct run *run = &watch->whole->run;
	struct launch *launch = &watch->launch;

	run->ending = collection_target_ended(watch->collection) ? ENDING_GONE : ENDING_DETACHED;
	collection_destroy(watch->collection);
	watch->collection = NULL;
	/* One that has changed its user cannot be killed, and must not be waited for with the screen open. */
	bool killed = watch->end_command && launch_end(launch, SIGKILL);
	if (!launch->pid || !(killed || run->ending == ENDING_GONE || launch_has_exited(launch)))
		return;
	launch_reap(launch);
	run->ending = WIFSIGNALED(launch->wait_status) ? ENDING_SIGNALED : ENDING_EXITED;
	run->ending_code =
		run->ending == ENDING_SIGNALED ? WTERMSIG(launch->wait_status) : WEXITSTATUS(launch->wait_status);
	if (launch->peak_bytes > launch->borrowed_bytes)
		tally_add(&watch->whole->total, Q_PEAK_MEMORY, amount_from_os(launch->peak_bytes));
}

bool watch_measure(struct watch *watch, struct error *error)
{
	if (!start(watch, error))
		return false;
	while (watch->measuring)
		handle_events(watch);
	detach(watch);
	line_stream_end_run(watch->stream);
	/* A Ctrl-C that came while the run was ending must still stop the next one. */
	for (struct caught_signal caught; signals_next(watch->signals, &caught);)
		handle_signal(watch, caught);
	return true;
}

int watch_wait_for_command(struct watch *watch)
{
	if (watch->launch.pid && watch->leave_command)
		return EXIT_SUCCESS;
	watch->forward_input = isatty(STDIN_FILENO);
	while (!launch_has_exited(&watch->launch))
		handle_events(watch);
	launch_reap(&watch->launch);
	return launch_exit_status(&watch->launch);
}
