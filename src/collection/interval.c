/* The pass that turns the collectors' readings into an interval. */
#include "base/clock.h"
#include "collection/collectors.h"
#include "collection/steps.h"
#include "collectors/choice/counts.h"
#include "collectors/choice/parts.h"
#include "collectors/choice/traced_rows.h"
#include "collectors/ftrace/owners.h"
#include "model/ranks.h"

#include <math.h>

enum {
	CALLS = 1 << 0,	    /* libftrace's, and with them the threads that no scan saw */
	READINGS = 1 << 1,  /* of every thread, up to its end */
	SAMPLES = 1 << 2,   /* each with its thread, and marked if that was spinning */
	THREADS = 1 << 3,   /* their rows, and the rate at which they were sampled */
	TIMES = 1 << 4,	    /* CPU time, by the code that ran */
	ESTIMATES = 1 << 5, /* replay's */
	COUNTED = 1 << 6,   /* pass->counted */
	COUNTS = 1 << 7,    /* the better of those two */
	OWNERS = 1 << 8,    /* pass->owned has its share of the times and counts */
	FUNCTIONS = 1 << 9, /* whole, where they were sampled in parts */
	STACKS = 1 << 10,
	ROWS = 1 << 11,	    /* each thread's functions and regions, for good */
	WAITS = 1 << 12,    /* time off the CPU */
	MESSAGES = 1 << 13, /* MPI's figures, and each thread's rank */
	TEAMS = 1 << 20,    /* OpenMP's rows; its waits are named, and its workers have callers */
	PYTHON = 1 << 14,   /* the user time and counts of its functions and lines */
	KERNEL = 1 << 15,   /* its time, by stack */
};

static void read_calls(struct pass *pass)
{
	pass->owned = ftrace_reader_read(&pass->all->ftrace, &pass->all->tasks, pass->last);
}

static void complete_readings(struct pass *pass)
{
	tasks_complete_readings(&pass->all->tasks);
	sampler_recover_time(&pass->all->sampler, &pass->all->tasks, pass->last);
}

static void complete_samples(struct pass *pass)
{
	sampler_disown_unknown_threads(&pass->all->sampler, &pass->all->tasks);
}

static void mark_mpi_polling(struct pass *pass)
{
	struct collectors *all = pass->all;

	job_follow(&all->job, &all->channels, &all->tasks, all->sampler.spaces);
	job_mark_spinning(&all->job, &all->channels, &all->tasks, &all->sampler.samples, &all->sampler.stacks.own_code);
}

static void add_threads(struct pass *pass)
{
	tasks_report(&pass->all->tasks, pass->interval);
}

static void describe_sampling(struct pass *pass)
{
	sampler_report(&pass->all->sampler, &pass->all->tasks, pass->interval);
}

static void add_teams(struct pass *pass)
{
	openmp_report(&pass->all->openmp, &pass->all->sampler, &pass->all->tasks, pass->interval);
}

static void add_cpu_time(struct pass *pass)
{
	cpu_time_report(&pass->all->cpu_time, &pass->all->tasks, &pass->all->sampler.samples, pass->interval);
	sampler_qualify_times(&pass->all->sampler, pass->interval);
}

static void add_estimates(struct pass *pass)
{
	count_sources_estimate(&pass->all->counts, &pass->all->cpu_time, pass->interval);
}

static void share_out_counters(struct pass *pass)
{
	struct collectors *all = pass->all;

	pass->counted = count_sources_count(&all->counts, &all->sampler.samples, &all->tasks, pass->interval);
}

static void prefer_counters(struct pass *pass)
{
	choose_counts(pass->interval, &pass->counted);
	count_sources_describe(&pass->all->counts, &pass->interval->run);
}

static void share_out_to_owners(struct pass *pass)
{
	owners_share_out(pass->owned, &pass->all->ftrace.shares, &pass->all->tasks, pass->interval);
}

static void prefer_whole_functions(struct pass *pass)
{
	join_parts(pass->interval, &pass->all->ftrace.shares);
}

static void add_stacks(struct pass *pass)
{
	stack_sampler_report(&pass->all->sampler.stacks, &pass->all->tasks, pass->interval);
}

static void prefer_traced_rows(struct pass *pass)
{
	choose_traced_rows(pass->interval, pass->owned);
	ftrace_reader_explain(&pass->all->ftrace, pass->interval);
}

/* A revision is of replay's own rows, so it cannot follow them once they have been shared out or rescaled. */
static void revise_estimates(struct pass *pass)
{
	struct count_sources *counts = &pass->all->counts;

	counts->estimates_reworked |= map_count(&pass->owned->threads) ||
				      (pass->counted.given | pass->counted.in_other_runs) & REPLAY_QUANTITIES;
	if (counts->replay)
		replay_revise(counts->replay,
			      counts->estimates_reworked ? REVISE_NEVER
			      : pass->ends_run		 ? REVISE_AT_THE_END
							 : REVISE_WHEN_DUE,
			      pass->interval);
}

static void add_python(struct pass *pass)
{
	struct collectors *all = pass->all;
	struct rate_source source = {replay_rates_in_context, all->counts.replay, REPLAY_QUANTITIES};
	bool from_replay = all->counts.replay && !all->counts.estimates_reworked;

	python_counts_book(&all->python.counts, &all->python.symbols, &all->sampler.stacks.sampled,
			   from_replay ? source : (struct rate_source){0}, pass->ends_run ? INFINITY : clock_now(),
			   pass->interval);
}

static void add_pythons_kernel_time(struct pass *pass)
{
	python_report(&pass->all->python, &pass->all->tasks, pass->interval);
}

static void add_waits(struct pass *pass)
{
	throttle_report(&pass->all->throttle, &pass->all->tasks, pass->interval);
}

static void place_waits(struct pass *pass)
{
	wait_sampler_report(&pass->all->waits, &pass->all->tasks, &pass->all->sampler, pass->interval);
}

static void describe_limits(struct pass *pass)
{
	memory_guard_report(&pass->all->memory, pass->interval);
	if (pass->all->cgroup)
		cgroup_watch_report(pass->all->cgroup, pass->interval);
}

static void add_messages(struct pass *pass)
{
	job_report(&pass->all->job, &pass->all->channels, &pass->all->tasks, pass->interval);
}

static void add_up_ranks(struct pass *pass)
{
	ranks_sum_threads(pass->interval);
}

static const struct step making[] = {
	{GATHER, "libftrace", read_calls, .gives = CALLS},
	{GATHER, "threads", complete_readings, .needs = CALLS, .gives = READINGS},
	{GATHER, "sampler", complete_samples, .needs = CALLS, .gives = SAMPLES},
	{GATHER, "mpi", mark_mpi_polling, .needs = CALLS, .gives = SAMPLES},

	{ATTRIBUTE, "threads", add_threads, .needs = READINGS, .gives = THREADS},
	{ATTRIBUTE, "sampler", describe_sampling, .needs = SAMPLES, .gives = THREADS},
	{ATTRIBUTE, "openmp", add_teams, .needs = READINGS | SAMPLES | THREADS, .gives = TEAMS},
	{ATTRIBUTE, "cpu time", add_cpu_time, .needs = READINGS | SAMPLES | THREADS | TEAMS, .gives = TIMES},
	{ATTRIBUTE, "replay", add_estimates, .needs = TIMES, .gives = ESTIMATES},
	{ATTRIBUTE, "counters", share_out_counters, .needs = TIMES | ESTIMATES, .gives = COUNTED},
	{CHOOSE, "counters or replay", prefer_counters, .needs = ESTIMATES | COUNTED, .gives = COUNTS},

	{ATTRIBUTE, "libftrace", share_out_to_owners, .needs = CALLS | COUNTS, .gives = OWNERS},
	{CHOOSE, "whole functions", prefer_whole_functions, .needs = OWNERS, .gives = FUNCTIONS},
	{ATTRIBUTE, "stacks", add_stacks, .needs = FUNCTIONS, .gives = STACKS},
	{CHOOSE, "libftrace or samples", prefer_traced_rows, .needs = OWNERS | STACKS, .gives = ROWS},

	{ATTRIBUTE, "replay, for the run", revise_estimates, .needs = ROWS},
	{ATTRIBUTE, "throttle", add_waits, .needs = ROWS, .gives = WAITS},
	{ATTRIBUTE, "python", add_python, .needs = ROWS | WAITS, .gives = PYTHON},
	{ATTRIBUTE, "waits", place_waits, .needs = ROWS | WAITS, .gives = KERNEL},
	{ATTRIBUTE, "python, in the kernel", add_pythons_kernel_time, .needs = PYTHON | KERNEL},
	{ATTRIBUTE, "limits", describe_limits},
	{ATTRIBUTE, "mpi", add_messages, .needs = ROWS | WAITS, .gives = MESSAGES},
	{ATTRIBUTE, "ranks", add_up_ranks, .needs = ROWS | WAITS | MESSAGES},
};

enum { LEDGERS_CLOSED = 1 << 0, ENDED_THREADS_GONE = 1 << 1 };

static void forget_samples(struct pass *pass)
{
	sampler_end_interval(&pass->all->sampler);
}

static void close_ledgers(struct pass *pass)
{
	ftrace_reader_end_interval(&pass->all->ftrace);
}

static void close_channels(struct pass *pass)
{
	channels_end_interval(&pass->all->channels);
}

static void forget_threads(struct pass *pass)
{
	tasks_end_interval(&pass->all->tasks);
}

static void plan_counting(struct pass *pass)
{
	struct collectors *all = pass->all;

	all->counts.replay_yields = all->counts.replay && channels_watched_from_outside(&all->channels);
	count_sources_program(&all->counts, &all->tasks);
}

static const struct step ending[] = {
	{FORGET, "sampler", forget_samples},
	{FORGET, "libftrace", close_ledgers, .gives = LEDGERS_CLOSED},
	{FORGET, "channels", close_channels, .needs = LEDGERS_CLOSED},
	{FORGET, "threads", forget_threads, .gives = ENDED_THREADS_GONE},
	{FORGET, "counters", plan_counting, .needs = ENDED_THREADS_GONE},
};

static struct profile *begin_interval(struct collectors *all)
{
	struct profile *interval = profile_create();
	double to_epoch = clock_seconds(CLOCK_REALTIME) - clock_now();

	interval->run.start_time = all->reported_up_to + to_epoch;
	interval->run.end_time = all->tasks.scanned + to_epoch;
	tally_add(&interval->total, Q_REAL_TIME, amount_from_os(all->tasks.scanned - all->reported_up_to));
	all->reported_up_to = all->tasks.scanned;
	return interval;
}

struct profile *collectors_make_interval(struct collectors *all, bool last, bool ends_run)
{
	struct pass pass = {.all = all, .last = last, .ends_run = ends_run, .interval = begin_interval(all)};
	uint64_t taken = 0;

	interval_log_begin(&all->log, pass.interval);
	for (const struct step *step; (step = steps_next(making, COUNT_OF(making), &taken));) {
		step->run(&pass);
		interval_log_step(&all->log, step, pass.interval);
	}
	interval_log_end(&all->log, pass.interval);
	profile_destroy(pass.counted.rows);
	profile_destroy(pass.owned);
	steps_run(ending, COUNT_OF(ending), &pass);
	return pass.interval;
}
