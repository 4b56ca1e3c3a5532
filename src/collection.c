#include "collection.h"

#include "base/clock.h"
#include "base/text.h"
#include "collectors/calls/calls.h"
#include "collectors/counters/counters.h"
#include "collectors/cpu_time.h"
#include "collectors/ranks/job.h"
#include "collectors/replay/replay.h"
#include "collectors/sampler.h"
#include "collectors/target/cgroup_watch.h"
#include "collectors/throttle/throttle.h"

#include <math.h>
#include <poll.h>
#include <sched.h>
#include <stdlib.h>
#include <sys/pidfd.h>
#include <unistd.h>

/* For a forked child to get as far as handing over its channel. */
#define OFFSPRING_PATIENCE_SECONDS 2.0

struct root {
	pid_t pid;
	int exit_notice; /* a pidfd; -1 once it has told, or if the kernel has none */
};

struct collection {
	const struct settings *settings;
	enum mode mode;
	ARRAY(struct root) roots;
	struct cgroup_watch *cgroup; /* in place of roots, or NULL */
	bool follows_offspring;	     /* in place of the companion's program */
	bool wants_scan;
	double reported_up_to;
	struct tasks tasks;
	struct sampler sampler;
	struct channels channels;
	struct job job;
	struct calls calls;
	bool replay_yields;	   /* to another pftop */
	struct counters *counters; /* NULL where perf events are refused */
	struct cpu_time cpu_time;
	struct throttle throttle;
	struct replay *replay;
	const char *why_no_replay;
	quantity_set from_replay, ever_counted;
};

static bool launched(const struct collection *collection)
{
	return collection->settings->action == ACTION_LAUNCH;
}

static const char *why_no_replay(const struct collection *collection)
{
	if (!collection->sampler.stream)
		return SAMPLER_UNAVAILABLE;
	if (!collection->settings->replay)
		return collection->settings->why_no_replay ?: "replay is off (--no-replay)";
	if (collection->settings->source == COUNTS_COUNTERS)
		return "no counter gives it, and replay is off (--source counters)";
	return NULL;
}

static void start_collectors(struct collection *collection, int run_number)
{
	const struct settings *settings = collection->settings;

	sampler_init(&collection->sampler,
		     (struct sampler_options){settings->frequency, launched(collection), settings->cgroup});
	if (collection->sampler.stream)
		collection->counters = counters_create(
			(struct counters_options){settings, collection->sampler.stream, run_number, ""});
	collection->why_no_replay = why_no_replay(collection);
	if (!collection->why_no_replay)
		collection->replay = replay_create(&(struct replay_options){.budget_percent = settings->budget_percent,
									    .sample_frequency = settings->frequency});
	collection->from_replay = collection->replay && !isa_unsupported() ? REPLAY_QUANTITIES : 0;
	throttle_init(&collection->throttle, "");
	channels_init(&collection->channels);
	job_init(&collection->job, launched(collection) || settings->companion);
	calls_init(&collection->calls);
	collection->sampler.samples.filter = calls_filter(&collection->calls);
}

static void program_counters(struct collection *collection)
{
	if (collection->counters)
		counters_want(collection->counters, collection->mode, collection->from_replay, &collection->tasks);
}

struct collection *collection_create(const struct settings *settings, const pid_t *pids, size_t count, int run_number,
				     struct error *error)
{
	struct collection *collection = allocate(sizeof(*collection));

	collection->settings = settings;
	collection->mode = settings->mode;
	start_collectors(collection, run_number);
	bool readable = tasks_init(&collection->tasks);
	for (size_t i = 0; readable && i < count; i++)
		if (processes_add(&collection->tasks.processes, pids[i]))
			*ARRAY_PUSH(collection->roots) = (struct root){pids[i], pidfd_open(pids[i], 0)};
	if (settings->cgroup)
		collection->cgroup = cgroup_watch_create(settings->cgroup, error);
	else if (!collection->roots.count)
		fail(error, STATUS_FAILURE,
		     "cannot read /proc/%d; check that the process runs and that /proc is mounted", pids[0]);
	if (!collection->cgroup && !collection->roots.count) {
		collection_destroy(collection);
		return NULL;
	}
	ARRAY_FOR_EACH (root, collection->roots)
		channels_listen(&collection->channels, root->pid, settings->companion);
	collection_scan(collection);
	program_counters(collection);
	collection->reported_up_to = collection->tasks.scanned;
	return collection;
}

void collection_destroy(struct collection *collection)
{
	if (!collection)
		return;
	if (collection->replay)
		replay_destroy(collection->replay);
	job_deinit(&collection->job);
	calls_deinit(&collection->calls);
	channels_deinit(&collection->channels);
	cgroup_watch_destroy(collection->cgroup);
	throttle_deinit(&collection->throttle);
	cpu_time_deinit(&collection->cpu_time);
	counters_destroy(collection->counters);
	sampler_deinit(&collection->sampler);
	tasks_deinit(&collection->tasks);
	ARRAY_FOR_EACH (root, collection->roots)
		cleanup_close(&root->exit_notice);
	free(collection->roots.items);
	free(collection);
}

bool collection_wait(struct collection *collection, int other, double deadline)
{
	const struct stream *stream = collection->sampler.stream;
	size_t rings = stream_ring_count(stream), count = 0;
	AUTO_FREE struct pollfd *waits = allocate((collection->roots.count + rings + 3) * sizeof(*waits));

	ARRAY_FOR_EACH (root, collection->roots)
		waits[count++].fd = root->exit_notice;
	for (size_t ring = 0; ring < rings; ring++)
		waits[count++].fd = stream_descriptor(stream, ring);
	waits[count++].fd = collection->replay ? replay_descriptor(collection->replay) : -1;
	waits[count++].fd = collection->channels.poller;
	waits[count++].fd = other;
	for (size_t i = 0; i < count; i++)
		waits[i].events = POLLIN;
	poll(waits, count, clock_timeout(fmin(deadline, calls_deadline(&collection->calls))));

	for (size_t i = 0; i < collection->roots.count; i++)
		if (waits[i].revents) {
			close(waits[i].fd);
			collection->roots.items[i].exit_notice = -1;
			collection->wants_scan = true;
		}
	return waits[count - 1].revents;
}

static struct location locate(void *spaces, pid_t pid, uint64_t address)
{
	return address_spaces_locate(spaces, pid, address);
}

void collection_receive(struct collection *collection)
{
	channels_receive(&collection->channels, &collection->tasks);
	calls_refresh(&collection->calls, &collection->channels, &collection->tasks);
	/* The rings before replay, as they may tell of the library in which a window ran. */
	sampler_drain(&collection->sampler, &collection->tasks);
	job_follow(&collection->job, &collection->channels, &collection->tasks, collection->sampler.spaces);
	if (collection->replay)
		replay_receive(collection->replay,
			       (struct locator){locate, collection->sampler.spaces, calls_filter(&collection->calls)});
}

bool collection_wants_scan(const struct collection *collection)
{
	return collection->wants_scan || collection->channels.finish_connection >= 0;
}

const struct channels *collection_channels(const struct collection *collection)
{
	return &collection->channels;
}

static void offer_threads_to_replay(struct collection *collection)
{
	ARRAY(struct replay_candidate) candidates = {0};
	cpu_set_t own_cpus;
	double load = 0;

	MAP_FOR_EACH (const struct task, task, &collection->tasks.by_tid)
		if (!task->ended && task->recent_user_share > 0 && !collection->replay_yields) {
			*ARRAY_PUSH(candidates) = (struct replay_candidate){task->id, task->recent_user_share};
			load += task->recent_user_share;
		}
	bool idle_cpu = sched_getaffinity(0, sizeof(own_cpus), &own_cpus) || load + 0.5 < CPU_COUNT(&own_cpus);
	replay_set_candidates(collection->replay, candidates.items, candidates.count,
			      idle_cpu && !throttle_shared_with_target(&collection->throttle));
	free(candidates.items);
}

static void follow_with_counters(void *counters, pid_t tid)
{
	counters_follow(counters, tid);
}

void collection_set_mode(struct collection *collection, enum mode mode)
{
	collection->mode = mode;
}

void collection_scan(struct collection *collection)
{
	struct tasks *tasks = &collection->tasks;
	/* A launched command is one thread until it is released, and all the rest inherit from that. */
	bool attaching = collection->cgroup || tasks->scans < (launched(collection) ? 1 : SAMPLER_ATTACH_SCANS);

	if (collection->cgroup)
		cgroup_watch_scan(collection->cgroup, &tasks->processes);
	else if ((attaching && !launched(collection)) || !sampler_sees_every_fork(&collection->sampler))
		processes_find_descendants(&tasks->processes);
	tasks_scan(tasks);
	channels_scan(&collection->channels, tasks);
	job_scan(&collection->job, tasks);
	calls_scan(&collection->calls, &collection->channels, tasks);
	if (attaching) {
		sampler_drain(&collection->sampler, tasks);
		sampler_attach(&collection->sampler, tasks, follow_with_counters, collection->counters);
	}

	throttle_scan(&collection->throttle, tasks);
	if (collection->replay)
		offer_threads_to_replay(collection);
	collection->wants_scan = false;
}

/* A launched command's run ends with the command, as under time(1). An attached one lasts while any process does. */
bool collection_target_ended(const struct collection *collection)
{
	bool root_only = launched(collection) || collection->settings->companion;

	if (collection->cgroup)
		return cgroup_watch_ended(collection->cgroup);
	if (collection->follows_offspring)
		return calls_offspring(&collection->calls, collection->channels.program) != OFFSPRING_RUNNING;
	if (collection->channels.finish_connection >= 0)
		return true;
	MAP_FOR_EACH (const struct process, process, &collection->tasks.processes.by_pid)
		if (!process->ended && (!root_only || process->pid == collection->roots.items[0].pid))
			return false;
	return true;
}

bool collection_turn_to_offspring(struct collection *collection)
{
	double deadline = clock_now() + OFFSPRING_PATIENCE_SECONDS;

	cleanup_close(&collection->channels.finish_connection);
	collection->channels.finish_connection = -1;
	collection->follows_offspring = true;
	while (calls_offspring(&collection->calls, collection->channels.program) == OFFSPRING_NONE) {
		if (!collection->calls.forked || clock_now() >= deadline)
			return false;
		collection_wait(collection, -1, deadline);
		collection_receive(collection);
	}
	return true;
}

static const char *describe_counts(const struct collection *collection)
{
	if (collection->ever_counted & QUANTITY_BIT(Q_INSTRUCTIONS))
		return collection->from_replay ? "counters and replay" : "counters";
	if (!collection->from_replay)
		return "none";
	return collection->settings->source == COUNTS_REPLAY ? "replay" : "replay (no PMU)";
}

static void explain_no_counters(const struct settings *settings, struct profile *interval)
{
	for (enum quantity quantity = Q_CYCLES; quantity < QUANTITY_COUNT; quantity++)
		profile_gap(interval, quantity, SAMPLER_UNAVAILABLE);
	for (size_t i = 0; i < settings->events.count && i < EXTRA_EVENT_LIMIT; i++)
		text_replace(&interval->run.events[i], settings->events.items[i]);
}

/* Replay goes first, and the counters then replace whatever they know better. */
static void report_counts(struct collection *collection, struct profile *interval)
{
	const struct cpu_time *times = &collection->cpu_time;

	if (!collection->replay)
		replay_explain_absence(interval, collection->why_no_replay);
	else
		collection->from_replay =
			replay_estimate(collection->replay, times->sampled.items, times->sampled.count, interval)
				? REPLAY_QUANTITIES
				: 0;
	if (collection->counters)
		collection->ever_counted |= counters_report(collection->counters, &collection->sampler.samples,
							    &collection->tasks, interval);
	else
		explain_no_counters(collection->settings, interval);
	text_replace(&interval->run.counts_from, describe_counts(collection));
}

struct profile *collection_interval(struct collection *collection)
{
	struct profile *interval = profile_create();
	struct tasks *tasks = &collection->tasks;
	double to_epoch = clock_seconds(CLOCK_REALTIME) - clock_now();

	interval->run.start_time = collection->reported_up_to + to_epoch;
	interval->run.end_time = tasks->scanned + to_epoch;
	tally_add(&interval->total, Q_REAL_TIME, amount_from_os(tasks->scanned - collection->reported_up_to));
	collection->reported_up_to = tasks->scanned;

	calls_read(&collection->calls, tasks, collection_target_ended(collection));
	tasks_report(tasks, interval);
	sampler_report(&collection->sampler, tasks, interval);
	job_follow(&collection->job, &collection->channels, tasks, collection->sampler.spaces);
	job_mark_spinning(&collection->job, &collection->channels, tasks, &collection->sampler.samples);
	cpu_time_report(&collection->cpu_time, tasks, &collection->sampler.samples, interval);
	report_counts(collection, interval);
	calls_share_out(&collection->calls, tasks, interval);
	callers_report(&collection->sampler.callers, tasks, interval);
	calls_report(&collection->calls, interval);
	throttle_report(&collection->throttle, tasks, interval);
	if (collection->cgroup)
		cgroup_watch_report(collection->cgroup, interval);
	job_report(&collection->job, &collection->channels, tasks, interval);

	sampler_turn_page(&collection->sampler);
	collection->replay_yields = collection->replay && channels_watched_from_outside(&collection->channels);
	calls_turn_page(&collection->calls);
	channels_turn_page(&collection->channels);
	tasks_turn_page(tasks);
	program_counters(collection);
	return interval;
}
