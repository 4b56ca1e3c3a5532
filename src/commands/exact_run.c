#include "commands/exact_run.h"

#include "base/clock.h"
#include "collectors/choice/exact_counts.h"
#include "collectors/exact/command.h"
#include "collectors/exact/join.h"
#include "collectors/exact/workspace.h"
#include "commands/signals.h"

#include <fcntl.h>
#include <math.h>
#include <poll.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

/* How long processes that outlive the command get to write their counts, once they have been told to end. */
#define GRACE_SECONDS 10.0
#define FIRST_LOG_LINE_SECONDS 30.0

struct second_run {
	struct workspace workspace;
	struct launch launch;
	int signals, output;
	double started, next_progress, give_up_at;
	bool on_terminal, interrupted;
};

bool exact_run_prepare(const struct settings *settings, struct profile *native, struct error *error)
{
	struct workspace workspace;
	/* If it were ignored, the kernel would throw away Valgrind's exit status. */
	sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
	bool possible = workspace_init(&workspace, error) && callgrind_check(error);

	signal(SIGCHLD, on_child);
	workspace_deinit(&workspace);
	if (!possible)
		return false;
	AUTO_FREE char *notice = string_format(
		"--exact runs the command %s: natively for times, then under Callgrind with its output dropped.",
		settings->repeat > 1 ? "once more than --repeat does" : "twice");
	fprintf(stderr, "pftop: %s\n", notice);
	profile_note(native, EXACT_TOPIC, true, notice);
	return true;
}

static void note_no_counts(struct profile *native, const char *reason)
{
	AUTO_FREE char *text = string_format("No exact counts: %s. All figures are from the native run.", reason);

	profile_note(native, EXACT_TOPIC, true, text);
}

void exact_run_skip(struct profile *native)
{
	note_no_counts(native, "the native run was cut short, so there was no second one");
}

static bool start(struct second_run *run, char **command, const struct inheritance *inheritance, struct error *error)
{
	int ends[2];

	if (!workspace_init(&run->workspace, error))
		return false;
	/* Not /dev/null, which programs such as grep notice, and then skip their work. */
	if (pipe2(ends, O_CLOEXEC))
		return fail(error, STATUS_FAILURE, "cannot make a pipe: %m; raise ulimit -n");
	AUTO_CLOSE int aside = ends[1];
	AUTO_FREE char **words = callgrind_command(command, run->workspace.directory);

	run->output = ends[0];
	return launch_init(&run->launch, words, inheritance, (struct launch_setup){.terminal = -1, .aside = aside},
			   error) &&
	       launch_release(&run->launch, error);
}

/* The command leads the group, and is not reaped before the end, so the number cannot be anyone else's. */
static void signal_group(const struct second_run *run, int number)
{
	kill(-run->launch.pid, number);
}

/* A terminal has one line that is kept up to date. A log gets a line each time the wait has doubled. */
static void show_progress(struct second_run *run)
{
	double seconds = clock_now() - run->started;

	if (clock_now() < run->next_progress)
		return;
	fprintf(stderr, "%spftop: counting under Callgrind: %.0f s so far; Ctrl-C skips it%s",
		run->on_terminal ? "\r" : "", seconds, run->on_terminal ? "" : "\n");
	run->next_progress =
		run->started + (run->on_terminal ? floor(seconds) + 1 : fmax(FIRST_LOG_LINE_SECONDS, 2 * seconds));
}

static void handle_signal(struct second_run *run, int number)
{
	if (number == SIGTSTP) {
		signal_group(run, SIGSTOP);
		signals_suspend(SIGTSTP);
		signal_group(run, SIGCONT);
	}
	run->interrupted |= number == SIGINT || number == SIGTERM || number == SIGHUP || number == SIGQUIT;
}

static void drop_output(struct second_run *run)
{
	char bytes[65536];

	if (read(run->output, bytes, sizeof(bytes)) > 0)
		return;
	close(run->output);
	run->output = -1;
}

static bool is_over(struct second_run *run)
{
	bool exited = launch_has_exited(&run->launch);

	workspace_tend(&run->workspace);
	if (exited && isinf(run->give_up_at)) {
		signal_group(run, SIGTERM);
		run->give_up_at = clock_now() + GRACE_SECONDS;
	}
	return run->interrupted || run->workspace.fault || (exited && run->workspace.running <= 0) ||
	       clock_now() >= run->give_up_at;
}

static void follow(struct second_run *run)
{
	while (!is_over(run)) {
		struct pollfd waits[] = {{.fd = run->output, .events = POLLIN},
					 {.fd = run->signals, .events = POLLIN},
					 {.fd = run->workspace.watch, .events = POLLIN}};

		show_progress(run);
		poll(waits, COUNT_OF(waits), clock_timeout(fmin(run->next_progress, run->give_up_at)));
		if (waits[0].revents)
			drop_output(run);
		for (struct caught_signal caught; signals_next(run->signals, &caught);)
			if (!caught.ignored)
				handle_signal(run, caught.number);
	}
	if (run->on_terminal)
		fputc('\n', stderr);
	signal_group(run, SIGKILL);
	launch_reap(&run->launch);
}

static char *compare_endings(const struct second_run *run, const struct run *native)
{
	int status = run->launch.wait_status;

	if (WIFEXITED(status) && WEXITSTATUS(status) == native->ending_code)
		return NULL;
	return string_format("the second run %s %d, but the native run exited with status %d; "
			     "'valgrind --tool=callgrind COMMAND' may show why",
			     WIFEXITED(status) ? "exited with status" : "was killed by signal",
			     WIFEXITED(status) ? WEXITSTATUS(status) : WTERMSIG(status), native->ending_code);
}

static void take_counts(struct second_run *run, pid_t first, struct profile *native)
{
	struct workspace *workspace = &run->workspace;
	struct dumps dumps = {0};

	if (run->interrupted || workspace->fault) {
		note_no_counts(native, workspace->fault ?: "the second run was interrupted");
		return;
	}
	AUTO_FREE char *problem = workspace_check_logs(workspace);
	problem = problem ?: compare_endings(run, &native->run);
	problem = problem ?: workspace_read_dumps(workspace, first, &dumps);
	if (problem) {
		note_no_counts(native, problem);
	} else {
		struct profile *exact = exact_join(&dumps);

		choose_exact_counts(native, exact, !dumps.made_threads && map_count(&workspace->processes) == 1);
		profile_destroy(exact);
	}
	dumps_deinit(&dumps);
}

void exact_run(char **command, struct inheritance inheritance, int signals, struct profile *native)
{
	struct second_run run = {.launch.gate = -1,
				 .signals = signals,
				 .output = -1,
				 .started = clock_now(),
				 .give_up_at = INFINITY,
				 .on_terminal = isatty(STDERR_FILENO)};
	struct error error;

	inheritance.debuginfod_urls = NULL; /* Valgrind would download symbols */
	if (start(&run, command, &inheritance, &error)) {
		pid_t first = run.launch.pid;

		follow(&run);
		take_counts(&run, first, native);
	} else {
		note_no_counts(native, error.message);
	}
	launch_deinit(&run.launch);
	cleanup_close(&run.output);
	workspace_deinit(&run.workspace);
}
