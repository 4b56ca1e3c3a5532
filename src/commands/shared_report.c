#include "commands/shared_report.h"

#include "base/debug.h"
#include "base/destination.h"
#include "base/save.h"
#include "collectors/mpi/own_rank.h"
#include "config/rank_identity.h"
#include "inspect/hot_lines.h"
#include "model/merge.h"
#include "report/formats.h"
#include "report/output.h"
#include "report/text/names.h"
#include "snapshot/read_ahead.h"
#include "snapshot/snapshot.h"

#include <libgen.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

/* How long after one task a launcher may start another. */
#define LAUNCH_SECONDS 5.0
/* A script may well run pftop in one task alone. */
#define SCRIPT_SECONDS 1.0
/* Once a task has been killed, srun drops output that is still on its way when the last one exits. */
#define RELAY_MILLISECONDS 500

static bool is_file(const char *path)
{
	AUTO_DESTINATION struct destination to;

	return destination_init(&to, path) && to.descriptor < 0 && (!to.exists || S_ISREG(to.status.st_mode));
}

/* Tasks that name different files stay apart. Home comes before the working directory, which is the program's. */
static bool join_somewhere(struct job_directory *directory, const char *job, const char *output)
{
	int rank = identity_of_self().id.number;
	AUTO_FREE char *path = output ? output_expand(output, 0) : string_copy("");
	const char *slash = strrchr(path, '/'), *home = getenv("HOME");
	AUTO_FREE char *key = string_format("%s %s", job, slash ? slash + 1 : path);

	if (output && is_file(path))
		return job_directory_join(directory, dirname(path), key, rank);
	return (home && *home && job_directory_join(directory, home, key, rank)) ||
	       job_directory_join(directory, ".", key, rank);
}

bool shared_report_join(struct job_directory *directory, const struct settings *settings)
{
	struct identity own = identity_of_self();
	const char *output = settings->output;
	bool wanted = output ? !output_has_code(output, 'r') && !output_has_code(output, 'p')
			     : settings->proginf != PROGINF_NO;
	AUTO_FREE char *job = wanted && own.is_rank && own.world_size > 1 ? identity_own_job() : NULL;

	if (!job)
		return false;
	if (join_somewhere(directory, job, output))
		return true;
	AUTO_FREE char *text =
		string_format("Each task reports by itself, as they cannot share a directory with file locks: %m.");
	if (!own.id.number)
		warning_print(text);
	return false;
}

/* The tasks that ended in one way. */
struct fate {
	char *text;
	int first_rank, others;
};

/* Takes the text. */
static void count_fate(struct map *fates, int rank, char *text)
{
	struct fate *fate = map_obtain(fates, text, strlen(text), sizeof(*fate));

	if (fate->text) {
		fate->others++;
		free(text);
	} else {
		*fate = (struct fate){text, rank};
	}
}

static void note_fates(struct profile *merged, struct map *fates)
{
	MAP_FOR_EACH (struct fate, fate, fates) {
		AUTO_FREE char *others = string_format(" The same goes for %d more.", fate->others);
		AUTO_FREE char *text =
			string_format("Rank %d %s.%s", fate->first_rank, fate->text, fate->others ? others : "");

		profile_note(merged, text, true, text);
		free(fate->text);
	}
	map_clear(fates);
}

static bool merge_tasks(struct profile *merged, const struct job_tasks *tasks, bool *some_failed, struct error *error)
{
	ARRAY(const char *) paths = {0};
	struct read_ahead ahead;
	struct map fates = {0};
	bool sound = true;

	ARRAY_FOR_EACH (task, tasks->all)
		if (task->snapshot)
			*ARRAY_PUSH(paths) = task->snapshot;
	read_ahead_init(&ahead, paths.items, paths.count);
	ARRAY_FOR_EACH (task, tasks->all) {
		if (!task->snapshot) {
			count_fate(&fates, task->rank,
				   string_copy("left no figures: it could not start, or its pftop was killed"));
			continue;
		}
		struct profile *next = read_ahead_take(&ahead, error);
		if (!(sound = next))
			break;
		if (tasks->all.count > 1 && (next->run.ending != ENDING_EXITED || next->run.ending_code))
			count_fate(&fates, task->rank, ending_text(&next->run));
		profile_merge(merged, next);
		profile_destroy(next);
	}
	*some_failed = map_count(&fates);
	note_fates(merged, &fates);
	read_ahead_deinit(&ahead);
	free(paths.items);
	return sound;
}

/* Where the figures so far can be read back: the output if that is a snapshot, and else a hidden one beside it. */
static char *path_of_figures(const struct settings *settings)
{
	AUTO_FREE char *path = output_expand(settings->output, 0);
	const char *slash = strrchr(path, '/'), *name = slash ? slash + 1 : path;

	if (output_format(settings->output, settings) == FORMAT_JSON || !is_file(path))
		return string_copy(path);
	return string_format("%.*s.%s.partial.json", (int)(name - path), path, name);
}

/* MPI_Init returns only when every rank has started, so whoever is absent then will never come. */
static bool all_have_started(const struct profile *profile)
{
	return profile && identity_of_self().from_mpi && tally_find(&profile->total, Q_MPI_TIME);
}

static void keep_for_later_tasks(const struct profile *merged, const struct settings *settings)
{
	AUTO_FREE char *output = output_expand(settings->output, 0);
	AUTO_FREE char *path = path_of_figures(settings);

	if (!strcmp(path, output))
		return;
	if (map_count(&merged->ranks) >= (size_t)identity_of_self().world_size || all_have_started(merged))
		unlink(path);
	else if (!save(path, snapshot_content(merged)))
		debug_log("mpi", "the figures cannot be kept for tasks that come later: %m");
}

/* Tasks that had all finished before these started have written the file already. */
static void add_earlier_tasks(struct profile *merged, const struct settings *settings, const char *topic)
{
	AUTO_FREE char *path = path_of_figures(settings);
	struct profile *earlier = is_file(path) ? snapshot_read(path, &(struct error){0}) : NULL;
	bool belongs = earlier && profile_find_note(earlier, topic);

	MAP_FOR_EACH (const struct rank, rank, &merged->ranks)
		belongs = belongs && !profile_find_rank(earlier, rank->id);
	if (belongs)
		profile_merge(merged, earlier);
	profile_destroy(earlier);
}

static void describe_job(struct profile *merged, const struct job_directory *directory, const char *topic)
{
	size_t ranks = map_count(&merged->ranks);
	AUTO_FREE char *text =
		ranks >= (size_t)identity_of_self().world_size
			? string_format(
				  "The %zu ranks of the job are merged: times and counts add up, while elapsed time "
				  "and peaks are the largest of any. Each other note is that of one rank.",
				  ranks)
			: string_format("This covers %zu of the job's %d ranks: those that ran under pftop at the same "
					"time and left their figures in %s.",
					ranks, identity_of_self().world_size,
					strcmp(directory->parent, ".") ? directory->parent : "the working directory");

	profile_note(merged, topic, false, text);
}

/* A launcher that has aborted the job may be gone, and the report must not go with it. */
static bool print_report(const struct profile *profile, const struct settings *settings, struct error *error)
{
	AUTO_FREE char *text = proginf_text(profile, proginf_style_of(settings));

	if (own_rank_print(text) || settings->output)
		return true;
	AUTO_FREE char *name = output_write_new_snapshot(profile, error);
	return name;
}

static bool report_for_all(const struct job_directory *directory, const struct job_tasks *tasks, struct profile *merged,
			   const struct settings *settings, struct error *error)
{
	struct identity own = identity_of_self();
	AUTO_FREE char *job = identity_own_job();
	AUTO_FREE char *topic = string_format("job %s", job ?: "");
	bool some_failed;

	if (!merge_tasks(merged, tasks, &some_failed, error))
		return false;
	if (!map_count(&merged->ranks))
		return true;
	if (settings->output && tasks->all.count < (size_t)own.world_size)
		add_earlier_tasks(merged, settings, topic);
	describe_job(merged, directory, topic);
	hot_lines_complete(merged);
	bool saved = !settings->output || output_write(settings->output, merged, settings, error);
	if (settings->output)
		keep_for_later_tasks(merged, settings);
	/* As with %r, since a script may have given each rank a name of its own. */
	bool silent = settings->output && own.id.number && tasks->all.count == 1 && map_count(&merged->ranks) == 1;
	if (settings->proginf == PROGINF_NO || silent)
		return saved;
	bool printed = print_report(merged, settings, error);
	if (some_failed)
		poll(NULL, 0, RELAY_MILLISECONDS);
	return printed && saved;
}

static double deadline_for_absent_tasks(const struct profile *own)
{
	struct identity identity = identity_of_self();

	if (all_have_started(own) || !identity.began)
		return 0;
	return identity.began + (identity.is_task ? LAUNCH_SECONDS : SCRIPT_SECONDS);
}

bool shared_report_finish(const struct job_directory *directory, const struct profile *own,
			  const struct settings *settings, struct error *error)
{
	bool sound = !own || job_directory_deposit(directory, own) ||
		     fail(error, STATUS_FAILURE,
			  "cannot leave the figures of rank %d in %s: %m; put %%r in the name after -o",
			  directory->rank, directory->parent);

	if (!sound)
		sound = print_report(own, settings, error) && !settings->output;
	if (!job_directory_leave(directory, identity_of_self().world_size, deadline_for_absent_tasks(own)))
		return sound;
	struct job_tasks tasks = job_directory_tasks(directory);
	struct profile *merged = profile_create();

	debug_log("mpi", "rank %d is the last of %zu to finish", directory->rank, tasks.all.count);
	bool reported = report_for_all(directory, &tasks, merged, settings, error);
	job_directory_close(directory, reported);
	profile_destroy(merged);
	job_tasks_deinit(&tasks);
	return sound && reported;
}
