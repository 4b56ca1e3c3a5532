#include "commands/watch.h"

#include "base/clock.h"
#include "base/debug.h"
#include "collection/memory_guard.h"
#include "commands/reruns.h"
#include "commands/run_facts.h"
#include "commands/screen_claim.h"
#include "commands/signals.h"
#include "commands/supervisor.h"
#include "model/revision.h"
#include "ui/screen.h"

#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <unistd.h>

/* How long a command that was told to end is still measured, before the report is given without it. */
#define GRACE_SECONDS 2.0

void watch_init(struct watch *watch, struct settings *settings)
{
	*watch = (struct watch){.settings = settings,
				.signals = -1,
				.screen_claim = -1,
				.shares_job = getpgrp() != getpid(),
				.whole = profile_create(),
				.launched = LAUNCHED_NONE};
}

void watch_deinit(struct watch *watch)
{
	watch_close_screen(watch);
	collection_destroy(watch->collection);
	held_images_deinit(&watch->generated_code);
	launched_deinit(&watch->launched);
	screen_claim_close(&watch->screen_claim);
	job_directory_deinit(&watch->job);
	profile_destroy(watch->whole);
	cleanup_close(&watch->signals);
}

static bool fork_command(struct watch *watch, struct error *error)
{
	reruns_announce(watch->run_number, watch->settings->repeat);
	reruns_rewind(watch->input_start);
	line_stream_prepare_fork(watch->stream);
	return launcher_take(&watch->launched.launcher, LAUNCH_FORK, error);
}

static bool start(struct watch *watch, struct error *error)
{
	struct settings *settings = watch->settings;
	struct launcher *launcher = &watch->launched.launcher;
	bool launching = settings->action == ACTION_LAUNCH;

	watch->stop_at = INFINITY;
	if (launching && !fork_command(watch, error))
		return false;

	const pid_t *pids = launching ? &launcher->launch.pid : settings->pids.items;
	run_describe(&watch->whole->run, settings, pids ? pids[0] : 0);
	if (settings->stream && !watch->stream &&
	    !(watch->stream = line_stream_open(settings->stream, watch->whole->run.pid, settings->delay, error)))
		return false;
	if (watch->with_screen) {
		watch->screen = screen_open(settings,
					    (struct screen_sources){watch->whole, watch->launched.keeper.spool}, error);
		if (!watch->screen)
			return false;
	}
	settings->ancestral_helper = launcher->helper < 0 ? 0 : launcher->helper;
	watch->collection =
		collection_create(settings, pids, launching ? 1 : settings->pids.count, watch->run_number, error);
	if (watch->collection && launching)
		collection_ask_parent(watch->collection, (struct parent_inquiry){launcher_final_usage, launcher,
										 launcher->launch.adopter});
	if (watch->collection && launching)
		collection_take_timer(watch->collection, launcher->launch.timer_segment);
	watch->measuring = watch->collection && (!launching || launcher_take(launcher, LAUNCH_RELEASE, error)) &&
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
	keeper_order(&watch->launched.keeper, KEEPER_PRINT);
	screen_claim_yield(watch->screen_claim);
}

/* A measuring child with no screen to close need not stop. */
static void follow_stop(struct watch *watch)
{
	bool supervised = watch->settings->expendable;

	if ((supervised && !watch->launched.keeper.pid) || !launched_is_stopped(&watch->launched))
		return;
	if (watch->screen)
		screen_suspend(watch->screen);
	launched_suspend(&watch->launched, supervised ? supervisor_await_job : launched_stop_job);
	if (watch->screen)
		screen_resume(watch->screen);
}

static void take_ctrl_z(struct watch *watch)
{
	bool launched = watch->settings->action == ACTION_LAUNCH;

	/* A script that runs pftop stops whatever the command does, and the shell then takes the terminal. */
	if (watch->screen && (!launched || watch->shares_job))
		screen_suspend(watch->screen);
	if (launched)
		return;
	signals_suspend(SIGTSTP);
	if (watch->screen)
		screen_resume(watch->screen);
}

/* A launched command decides for itself what the signal means. */
static void note_request_to_end(struct watch *watch, struct caught_signal caught)
{
	bool has_keyboard = !watch->screen || watch->launched.keeper.order == KEEPER_LEND;

	watch->interrupted = true;
	/* Ctrl-C may be a key like any other to it. */
	if (!(caught.from_terminal && caught.number != SIGHUP && has_keyboard))
		stop_within(watch, GRACE_SECONDS);
}

static void handle_signal(struct watch *watch, struct caught_signal caught)
{
	bool launched = watch->settings->action == ACTION_LAUNCH;

	if (launched && !watch->settings->expendable && !launched_pass_on(&watch->launched, caught))
		return;
	switch (caught.ignored ? 0 : caught.number) {
	case SIGWINCH:
		if (watch->screen)
			screen_resize(watch->screen);
		break;
	case SIGCONT:
		if (watch->screen)
			screen_resume(watch->screen);
		break;
	case SIGTSTP:
		take_ctrl_z(watch);
		break;
	case SIGCHLD:
		if (watch->launched.launcher.launch.pid && launcher_has_exited(&watch->launched.launcher))
			stop_within(watch, 0);
		break;
	case SIGINT:
	case SIGTERM:
	case SIGHUP:
	case SIGQUIT:
		if (launched)
			note_request_to_end(watch, caught);
		else
			stop_within(watch, 0);
		break;
	case SIGUSR1:
	case SIGUSR2:
		if (!launched)
			stop_within(watch, 0);
		break;
	}
}

static void lend_terminal(struct watch *watch)
{
	screen_lend(watch->screen);
	keeper_order(&watch->launched.keeper, KEEPER_LEND);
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
		launch_end(&watch->launched.launcher.launch, SIGTERM);
		stop_within(watch, GRACE_SECONDS);
		break;
	case SCREEN_LEND_TERMINAL:
		lend_terminal(watch);
		break;
	case SCREEN_TERMINAL_LOST:
		watch_close_screen(watch);
		stop_within(watch, watch->launched.launcher.launch.pid ? GRACE_SECONDS : 0);
		break;
	}
}

static void go_on_without_screen(struct watch *watch, const char *cause, const char *remedy)
{
	AUTO_FREE char *text = string_format("The screen closed early, as %s. %s", cause, remedy);

	screen_close(watch->screen);
	watch->screen = NULL;
	fprintf(stderr, "pftop: %s, so the screen has closed; measuring goes on\n", cause);
	profile_note(watch->whole, "output", false, text);
	keeper_order(&watch->launched.keeper, KEEPER_PASS_KEYS);
	screen_claim_yield(watch->screen_claim);
}

static void handle_news(struct watch *watch)
{
	struct keeper *keeper = &watch->launched.keeper;
	enum keeper_news news = keeper_read_news(keeper);

	switch (watch->screen ? news : KEEPER_NO_NEWS) {
	case KEEPER_OUTPUT_GREW:
		screen_output_grew(watch->screen);
		break;
	case KEEPER_COMMAND_ASKS:
		lend_terminal(watch);
		break;
	case KEEPER_COMMAND_ANSWERED:
		keeper_order(keeper, KEEPER_HOLD);
		screen_reclaim(watch->screen);
		break;
	case KEEPER_FULL:
		go_on_without_screen(watch, "no more of the command's output could be kept",
				     "Redirect it to a file to keep the screen.");
		break;
	default:
		break;
	}
}

/* Debug information can be large, so it is left alone where memory is short. */
static void seek_loop_lines(struct watch *watch)
{
	if (!(watch->screen || watch->stream) || profile_find_note(watch->whole, MEMORY_TOPIC))
		return;
	watch->inspector = watch->inspector ?: inspector_create(true);
	loop_lines_seek(&watch->loop_lines, watch->inspector, watch->whole);
	loop_lines_give(&watch->loop_lines, watch->whole);
}

static void handle_interval(struct watch *watch)
{
	struct profile *interval = feed_next(&watch->feed);

	watch->measuring = interval;
	if (!interval)
		return;
	profile_continue_run(watch->whole, interval);
	seek_loop_lines(watch);
	loop_lines_give(&watch->loop_lines, interval);
	line_stream_add(watch->stream, interval);
	if (watch->screen)
		screen_add_interval(watch->screen, interval);
	profile_destroy(interval);
}

static void handle_events(struct watch *watch)
{
	enum { SIGNALS, KEYS, NEWS, INTERVALS, LISTINGS };
	struct pollfd waits[] = {
		[SIGNALS] = {.fd = watch->signals, .events = POLLIN},
		[KEYS] = {.fd = watch->screen ? screen_descriptor(watch->screen) : -1, .events = POLLIN},
		[NEWS] = {.fd = watch->launched.keeper.link, .events = POLLIN},
		[INTERVALS] = {.fd = feed_descriptor(&watch->feed), .events = POLLIN},
		[LISTINGS] = {.fd = watch->inspector ? inspector_descriptor(watch->inspector) : -1, .events = POLLIN},
	};
	double next_check = watch->screen ? clock_now() + SECONDS_BETWEEN_CLAIM_CHECKS : INFINITY;

	poll(waits, COUNT_OF(waits), clock_timeout(fmin(watch->stop_at, next_check)));
	for (struct caught_signal caught; waits[SIGNALS].revents && signals_next(watch->signals, &caught);)
		handle_signal(watch, caught);
	follow_stop(watch);
	if (waits[KEYS].revents)
		handle_keys(watch);
	if (watch->screen && screen_claim_is_contested(watch->screen_claim))
		go_on_without_screen(watch, "another pftop has started in the same job", "Give that one -b.");
	if (waits[NEWS].revents)
		handle_news(watch);
	if (waits[LISTINGS].revents) {
		inspector_acknowledge(watch->inspector);
		seek_loop_lines(watch);
	}
	if (waits[INTERVALS].revents)
		handle_interval(watch);
	if (watch->measuring && clock_now() >= watch->stop_at) {
		feed_stop(&watch->feed);
		watch->stop_at = INFINITY;
	}
}

static void stop_seeking_lines(struct watch *watch)
{
	loop_lines_deinit(&watch->loop_lines);
	if (watch->inspector)
		inspector_destroy(watch->inspector);
	watch->inspector = NULL;
}

static void detach(struct watch *watch)
{
	struct run *run = &watch->whole->run;
	struct launcher *launcher = &watch->launched.launcher;
	const struct launch *launch = &launcher->launch;

	run->ending = collection_target_ended(watch->collection) ? ENDING_GONE : ENDING_DETACHED;
	debug_log("pftop", "run %d is over: %s", watch->run_number + 1,
		  run->ending == ENDING_GONE ? "the target ended" : "detaching");
	watch->stepped_aside = collection_must_step_aside(watch->collection);
	held_images_renew(&watch->generated_code);
	collection_destroy(watch->collection);
	watch->collection = NULL;
	/* One that has changed its user cannot be killed, and must not be waited for with the screen open. */
	bool killed = watch->end_command && launch_end(launch, SIGKILL);
	if (!launch->pid || !(killed || run->ending == ENDING_GONE || launcher_has_exited(launcher)))
		return;
	/* With the first pftop killed, nobody knows how the command ended. A keeper's end hangs up on it. */
	if (launcher_take(launcher, LAUNCH_REAP, &(struct error){0}) || watch->launched.keeper.pid)
		run_note_ending(watch->whole, launch);
	watch->interrupted |= launch->key_signal != 0;
}

bool watch_measure(struct watch *watch, struct error *error)
{
	if (!start(watch, error))
		return false;
	while (watch->measuring)
		handle_events(watch);
	stop_seeking_lines(watch);
	detach(watch);
	line_stream_end_run(watch->stream);
	/* A Ctrl-C that came while the run was ending must still stop the next one. */
	for (struct caught_signal caught; signals_next(watch->signals, &caught);) {
		handle_signal(watch, caught);
		follow_stop(watch);
	}
	return true;
}
