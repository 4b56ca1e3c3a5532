#include "monitor.h"

#include "collectors/ranks/job.h"
#include "collectors/ranks/own_rank.h"
#include "collectors/roofline/roofline.h"
#include "collectors/target/attach.h"
#include "collectors/target/cgroup_watch.h"
#include "exact_run.h"
#include "inspect/hot_lines.h"
#include "model/series.h"
#include "report/formats.h"
#include "report/output.h"
#include "reruns.h"
#include "signals.h"
#include "watch.h"

static bool prepare(struct watch *watch, struct error *error)
{
	const struct settings *settings = watch->settings;

	if ((settings->output && !output_check(settings->output, error)) ||
	    !reruns_check(settings, &watch->input_start, error) ||
	    (settings->exact && !exact_run_prepare(settings, watch->whole, error)))
		return false;
	inheritance_adapt_own_process(&watch->inheritance);
	watch->signals = signals_open(&watch->inheritance);
	if (watch->signals < 0)
		return fail(error, STATUS_FAILURE, "cannot watch for signals: %m; raise ulimit -n");
	ARRAY_FOR_EACH (pid, settings->pids)
		if (!attach_check(pid, error))
			return false;
	return !settings->cgroup || cgroup_check(settings->cgroup, error);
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

/* The file comes first, as a terminal that is stuck or lost must not cost it. */
static bool report(struct watch *watch, struct error *error)
{
	const struct settings *settings = watch->settings;

	job_conclude(watch->whole);
	if (settings->output || settings->proginf != PROGINF_NO)
		hot_lines_find(watch->whole);
	bool saved = !settings->output || output_write(settings->output, watch->whole, settings, error);
	watch_close_screen(watch);
	if (settings->proginf != PROGINF_NO && !(settings->output && identity_of_self().id.number)) {
		AUTO_FREE char *text = proginf_text(watch->whole, proginf_style_of(settings));

		own_rank_print(text);
	} else {
		line_stream_warn(watch->whole);
	}
	return saved;
}

bool monitor_run(struct settings *settings, int *status, struct error *error)
{
	struct watch watch;

	watch_init(&watch, settings);
	bool succeeded = prepare(&watch, error) && watch_measure(&watch, error);
	bool all_started = succeeded && (settings->repeat == 1 || repeat(&watch, error));

	line_stream_close(watch.stream, watch.whole);
	if (succeeded) {
		if (settings->exact)
			count_exactly(&watch);
		if (settings->roofline)
			roofline_measure(watch.whole);
		succeeded = report(&watch, error) && all_started;
		if (all_started)
			*status = watch_wait_for_command(&watch);
	}
	watch_deinit(&watch);
	return succeeded;
}
