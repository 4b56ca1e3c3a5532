#include "commands/monitor.h"

#include "base/destination.h"
#include "base/terminal_modes.h"
#include "collection/memory_guard.h"
#include "collectors/mpi/job.h"
#include "collectors/mpi/other_hosts.h"
#include "collectors/mpi/own_rank.h"
#include "collectors/roofline/roofline.h"
#include "collectors/target/attach.h"
#include "collectors/target/cgroup_watch.h"
#include "commands/debug_start.h"
#include "commands/exact_run.h"
#include "commands/reruns.h"
#include "commands/run_facts.h"
#include "commands/screen_claim.h"
#include "commands/shared_report.h"
#include "commands/supervisor.h"
#include "commands/watch.h"
#include "inspect/hot_lines.h"
#include "model/metrics/series.h"
#include "report/formats.h"
#include "report/output.h"
#include "report/stream_sink.h"
#include "report/text/prose.h"
#include "ui/screen.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

/* Free descriptors. With fewer than the first, files in /proc go unread and the figures come out too low. */
#define DESCRIPTORS_TO_MEASURE 40
#define DESCRIPTORS_TO_WAIT 8
#define FEW_DESCRIPTORS "ulimit -n leaves it too few descriptors; raise that"

static int descriptor_named_by(const char *path)
{
	if (!path)
		return -1;
	AUTO_DESTINATION struct destination to;

	return destination_init(&to, path) ? to.descriptor : -1;
}

/* Why a screen would take the terminal from another program; or NULL. */
static const char *screen_obstacle(struct watch *watch)
{
	watch->screen_claim = screen_claim_open();
	if (!screen_claim_take(watch->screen_claim))
		return "another pftop of the same job was using the terminal. For the screen, give the others -b.";
	if (watch->settings->action != ACTION_LAUNCH)
		return NULL;
	if (inherited_output_is_piped())
		return "it would have hidden what the rest of the pipeline prints. For the screen, redirect the output "
		       "to a file, or give the whole pipeline to sh -c.";
	if (inherited_input_is_silent_pipe())
		return "an earlier program of the pipeline had written nothing, and might have needed the terminal. "
		       "For the screen, take the input from a file, or give the whole pipeline to sh -c.";
	if (!terminal_has_type_ahead())
		return NULL;
	/* Nothing on the command line would tell the user, and the report may be far off. */
	warning_print("no screen, as keys were typed ahead; measuring goes on");
	return "it would have swallowed keys that were typed or pasted ahead.";
}

static void choose_screen(struct watch *watch)
{
	const char *obstacle = watch->with_screen ? screen_obstacle(watch) : NULL;

	if (!obstacle)
		return;
	AUTO_FREE char *text = string_format("There was no screen, as %s", obstacle);

	watch->with_screen = false;
	screen_claim_yield(watch->screen_claim);
	profile_note(watch->whole, "output", false, text);
}

static bool prepare_target(struct watch *watch, struct error *error)
{
	const struct settings *settings = watch->settings;
	struct launcher *launcher = &watch->launched.launcher;
	bool streams_to_stdout = settings->stream && sink_is_stdout(settings->stream);
	struct spared_descriptors spared = {descriptor_named_by(settings->output),
					    streams_to_stdout ? STDOUT_FILENO : descriptor_named_by(settings->stream)};
	bool wants_screen = !own_rank_runs_unattended() && !settings->batch && !streams_to_stdout;

	watch->with_screen = wants_screen && screen_possible();
	if (wants_screen && terminal_is_withheld())
		warning_print("measuring without the screen: " TERMINAL_WITHHELD);
	choose_screen(watch);
	if (settings->action != ACTION_LAUNCH) {
		inherited_release(spared);
		return true;
	}
	launcher->command = settings->operands;
	launcher->inheritance = &watch->inheritance;
	launcher->runs = settings->repeat + settings->exact;
	launcher->spared = spared;
	bool measures = !watch->lacks_descriptors && memory_allows_measuring();
	launcher->setup.measured = measures;
	launcher->setup.takes_locks = launcher->runs == 1;
	launcher->lineage_kind = measures ? lineage_needed() : LINEAGE_NONE;
	return launched_prepare(&watch->launched, watch->with_screen && measures, error);
}

static bool prepare(struct watch *watch, struct error *error)
{
	const struct settings *settings = watch->settings;

	if ((settings->output && !output_check(settings->output, error)) ||
	    !reruns_check(settings, &watch->input_start, error) ||
	    (settings->exact && !exact_run_prepare(settings, watch->whole, error)))
		return false;
	inheritance_adapt_own_process(&watch->inheritance);
	watch->signals = settings->action == ACTION_LAUNCH ? signals_open_all(&watch->inheritance)
							   : signals_open(&watch->inheritance);
	if (watch->signals < 0)
		return fail(error, STATUS_FAILURE, "cannot watch for signals: %m; raise ulimit -n");
	/* With the signals blocked, a log that cannot be written ends nothing. */
	if (!debug_start(settings, error))
		return false;
	ARRAY_FOR_EACH (pid, settings->pids)
		if (!attach_check(pid, error))
			return false;
	return (!settings->cgroup || cgroup_check(settings->cgroup, error)) && prepare_target(watch, error);
}

static bool ran_to_its_end(const struct watch *watch)
{
	return !watch->interrupted && watch->whole->run.ending == ENDING_EXITED;
}

static bool ran_well(const struct watch *watch)
{
	return ran_to_its_end(watch) && !watch->whole->run.ending_code;
}

/* Follows the first run, and leaves in `whole` the mean of those that went well. False if one could not start. */
static bool repeat(struct watch *watch, struct error *error)
{
	int count = watch->settings->repeat;
	bool started = true;

	if (!ran_well(watch)) {
		reruns_note_stop(watch->whole, watch->whole->run, 0, count);
		return true;
	}
	struct series *series = series_create();
	do {
		series_add(series, watch->whole);
		watch->whole = profile_create();
	} while (++watch->run_number < count && (started = watch_measure(watch, error)) && ran_well(watch));

	struct profile *mean = series_finish(series);
	if (watch->run_number < count)
		reruns_note_stop(mean, watch->whole->run, watch->run_number, count);
	profile_destroy(watch->whole);
	watch->whole = mean;
	return started;
}

static void count_exactly(struct watch *watch)
{
	bool series_stopped = watch->settings->repeat > 1 && watch->run_number < watch->settings->repeat;

	if (!ran_to_its_end(watch) || series_stopped) {
		exact_run_skip(watch->whole);
		return;
	}
	watch_close_screen(watch);
	reruns_rewind(watch->input_start);
	exact_run(watch->settings->operands, watch->inheritance, watch->signals, watch->whole);
}

static bool is_rank_above_zero(const struct profile *whole)
{
	struct identity own = identity_of_self();

	return own.id.number && (own.is_rank || (map_count(&whole->ranks) == 1 && profile_find_rank(whole, own.id)));
}

/* The other tasks of a job may be counting on this one to give their report. */
static bool give_up(const struct watch *watch)
{
	struct error error;

	if (watch->job.parent && !shared_report_finish(&watch->job, NULL, watch->settings, &error))
		error_print(&error);
	return false;
}

/* The file comes first, as a terminal that is stuck or lost must not cost it. */
static bool report(struct watch *watch, struct error *error)
{
	const struct settings *settings = watch->settings;

	job_conclude(watch->whole, output_has_code(settings->output, 'r'));
	other_hosts_note(watch->whole, settings);
	if (!watch->stepped_aside && (settings->output || settings->proginf != PROGINF_NO))
		hot_lines_find(watch->whole);
	if (watch->job.parent) {
		line_stream_warn(watch->whole);
		return shared_report_finish(&watch->job, watch->whole, settings, error);
	}
	bool saved = !settings->output || output_write(settings->output, watch->whole, settings, error);
	watch_close_screen(watch);
	if (settings->proginf != PROGINF_NO && !(settings->output && is_rank_above_zero(watch->whole))) {
		AUTO_FREE char *text = proginf_text(watch->whole, proginf_style_of(settings));

		own_rank_print(text);
	} else {
		const struct note *memory = profile_find_note(watch->whole, MEMORY_TOPIC);

		line_stream_warn(watch->whole);
		if (memory)
			warning_print(memory->text);
	}
	return saved;
}

/* False if anything failed, even if the report was given. */
static bool measure_and_report(struct watch *watch, struct error *error)
{
	const struct settings *settings = watch->settings;
	bool measured = watch_measure(watch, error);
	bool all_started = measured && (settings->repeat == 1 || repeat(watch, error));

	line_stream_close(watch->stream, watch->whole);
	if (!measured)
		return give_up(watch);
	if (settings->exact)
		count_exactly(watch);
	if (settings->roofline && !watch->stepped_aside)
		roofline_measure(watch->whole);
	return report(watch, error) && all_started;
}

/* For a command that outlasts the measuring. */
static int wait_for_command(struct watch *watch)
{
	const struct launch *launch = &watch->launched.launcher.launch;

	if (watch->screen)
		watch_close_screen(watch);
	launcher_do(&watch->launched.launcher, LAUNCH_CANCEL);
	if (launch->pid && watch->leave_command)
		return EXIT_SUCCESS;
	launched_wait(&watch->launched, watch->signals);
	return launch_exit_status(launch);
}

/* The command runs, or runs on, and the report has what time(1) would give. */
static bool step_aside(struct watch *watch, int *status, struct error *error)
{
	struct launcher *launcher = &watch->launched.launcher;
	AUTO_FREE char *text = string_format("pftop stepped aside, as %s. It has only the kernel's totals%s.",
					     watch->lacks_descriptors ? FEW_DESCRIPTORS : memory_limit_in_words(),
					     watch->settings->repeat > 1 ? " for one run" : "");

	if ((!launcher->forks && !launcher_take(launcher, LAUNCH_FORK, error)) ||
	    (launcher->launch.gate >= 0 && !launcher_take(launcher, LAUNCH_RELEASE, error)))
		return give_up(watch);
	screen_claim_yield(watch->screen_claim);
	if (watch->with_screen)
		warning_print(text);
	run_describe(&watch->whole->run, watch->settings, launcher->last_pid);
	*status = wait_for_command(watch);
	watch->stepped_aside = true;
	profile_note(watch->whole, MEMORY_TOPIC, true, text);
	run_take_totals(watch->whole, &launcher->launch,
			watch->lacks_descriptors ? "pftop stepped aside for lack of descriptors"
						 : "pftop stepped aside for lack of memory");
	return report(watch, error);
}

static bool run_here(struct watch *watch, int *status, struct error *error)
{
	bool succeeded = measure_and_report(watch, error);

	if (watch->settings->action == ACTION_LAUNCH)
		*status = wait_for_command(watch);
	return succeeded;
}

static bool run_supervised(struct watch *watch, int *status, struct error *error)
{
	struct supervisor supervisor;

	if (!memory_allows_measuring() ||
	    !supervisor_fork(&supervisor, &watch->launched, &watch->signals, watch->job.parent))
		return step_aside(watch, status, error);
	if (!supervisor.measurer) {
		watch->settings->expendable = true;
		bool succeeded = measure_and_report(watch, error);

		watch_close_screen(watch);
		supervisor_finish(&supervisor, &watch->launched,
				  watch->leave_command ? MEASURER_LEFT_COMMAND : MEASURER_FINISHED);
		if (succeeded)
			memory_wait_to_exit();
		return succeeded;
	}
	enum measurer_fate fate = supervisor_serve(&supervisor, &watch->launched, watch->signals);
	if (fate == MEASURER_OUT_OF_MEMORY)
		return step_aside(watch, status, error);
	watch->leave_command = fate == MEASURER_LEFT_COMMAND;
	*status = wait_for_command(watch);
	if (fate == MEASURER_CRASHED)
		give_up(watch);
	/* One that has finished is still the first to be killed for want of memory, and nothing is lost then. */
	if (fate == MEASURER_CRASHED && WIFSIGNALED(supervisor.wait_status))
		return fail(error, STATUS_FAILURE, "measuring ended early: %s; the command itself gave status %d",
			    strsignal(WTERMSIG(supervisor.wait_status)), *status);
	/* A child that failed has said why. */
	*status = WEXITSTATUS(supervisor.wait_status) ?: *status;
	return true;
}

static void meet_job(struct watch *watch)
{
	const struct settings *settings = watch->settings;

	other_hosts_warn(watch->whole, settings);
	if (!(settings->action == ACTION_LAUNCH && shared_report_join(&watch->job, settings)) && settings->output)
		output_warn_if_ranks_share(settings->output);
}

/* Returns only if the command cannot be run. */
static bool give_way(char **command, struct error *error)
{
	warning_print("pftop stepped aside, as " FEW_DESCRIPTORS ". There will be no report.");
	execvp(command[0], command);
	return launch_explain_failure(command[0], errno, error);
}

bool monitor_run(struct settings *settings, int *status, struct error *error)
{
	bool launching = settings->action == ACTION_LAUNCH;
	int descriptors = inherited_count_free(DESCRIPTORS_TO_MEASURE);
	struct watch watch;

	if (launching && descriptors < DESCRIPTORS_TO_WAIT)
		return give_way(settings->operands, error);
	if (!launching && descriptors < DESCRIPTORS_TO_MEASURE)
		return fail(error, STATUS_FAILURE, "cannot measure, as " FEW_DESCRIPTORS);
	watch_init(&watch, settings);
	watch.lacks_descriptors = descriptors < DESCRIPTORS_TO_MEASURE;
	bool succeeded = prepare(&watch, error);
	if (succeeded)
		meet_job(&watch);
	if (succeeded && watch.lacks_descriptors)
		succeeded = step_aside(&watch, status, error);
	else if (succeeded && launching && (memory_is_limited() || watch.job.parent))
		succeeded = run_supervised(&watch, status, error);
	else if (succeeded)
		succeeded = run_here(&watch, status, error);
	bool ends_by_ctrl_c = succeeded && launched_died_of_ctrl_c(&watch.launched);

	watch_deinit(&watch);
	if (ends_by_ctrl_c)
		signals_die_of(SIGINT);
	return succeeded;
}
