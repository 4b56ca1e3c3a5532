#include "model/advice/advice.h"

#include "model/advice/loop_advice.h"
#include "model/advice/openmp.h"
#include "model/advice/python.h"
#include "model/advice/rule.h"
#include "model/advice/sample_rules.h"
#include "model/advice/waits.h"
#include "model/metrics/metric.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The least evidence. docs/causes.md has the main thresholds. */
#define LEAST_PERIODS 5
#define LEAST_GAIN_TOLD 0.01 /* seconds */
#define LEAST_PEER_SAMPLES 10

/* Percentages. */
#define SHARE_WORTH_REPORTING 5 /* of all CPU time */
#define PERIODS_RUN_OUT 5
#define THROTTLED 1 /* of elapsed time */
#define WAITING 20
#define CRITICAL_PATH 70

/* Ratios. */
#define CROWDED 1.25 /* runnable threads to cores */
#define UNEVEN 1.3   /* the busiest thread's work to the mean */

#define REPORTED_FUNCTIONS 5

static double total_sum(const struct profile *profile, enum quantity quantity)
{
	return tally_sum(&profile->total, quantity);
}

/* What is known of a profile's hot loops. */
struct judged_loops {
	struct source_loops all;
	struct advice_list advice;
};

static struct judged_loops judge_loops(const struct profile *profile)
{
	struct judged_loops loops = {source_loops_of(profile)};

	ARRAY_FOR_EACH (loop, loops.all)
		add_advice(&loops.advice, advice_for_loop(profile, loop));
	return loops;
}

static void judged_loops_deinit(struct judged_loops *loops)
{
	source_loops_deinit(&loops->all);
	free(loops->advice.items);
}

/* Loops that were judged, healthy or not, speak for their function, and for the maths library that they call. */
static bool is_spoken_for(const struct profile *profile, const struct judged_loops *loops,
			  const struct function *function)
{
	double seconds = 0;

	ARRAY_FOR_EACH (advice, loops->advice)
		if (advice->function == function ||
		    (is_in_library(function->module, "libm") && advice->cause && !strcmp(advice->cause, "math_calls")))
			return true;
	ARRAY_FOR_EACH (loop, loops->all)
		if (loop_is_explained(loop) && !strcmp(loop->hottest->function, function->name) &&
		    !strcmp(loop->hottest->module, function->module) && loop_is_worth_advice(profile, loop))
			seconds += tally_sum(&loop->tally, Q_CPU_TIME);
	return 2 * seconds > tally_sum(&function->tally, Q_CPU_TIME);
}

static struct advice judge_function(const struct profile *profile, const struct judged_loops *loops,
				    const struct function *function, const struct tally *row)
{
	struct metric_input in = {.profile = profile, .row = row};

	if (!has_cpu_share(profile, &function->tally, SHARE_WORTH_ADVICE) || !strcmp(function->name, FUNCTION_PFTOP))
		return (struct advice){0};
	struct advice advice = is_spoken_for(profile, loops, function)
				       ? judge_spinning(in)
				       : judge_samples(in, function->module, &function->flags);
	if (is_openmp_wait(function->name))
		advice = advice_on_openmp_spinning(in);
	const struct site *site = map_first(&function->sites);
	if (site && is_installed_library(site->module->path))
		advice = advice_for_callers(advice);
	advice.function = advice.kind ? function : NULL;
	return advice;
}

struct advice advice_for_function(const struct profile *profile, const struct function *function,
				  const struct tally *row)
{
	struct advice best = advice_for_openmp_wait(profile, function);

	if (best.kind)
		return best;
	struct judged_loops loops = judge_loops(profile);
	best = judge_function(profile, &loops, function, row);

	ARRAY_FOR_EACH (advice, loops.advice)
		if (advice->function == function &&
		    (!best.kind || (best.loop && advice_gain(advice) > advice_gain(&best))))
			best = *advice;
	judged_loops_deinit(&loops);
	return best;
}

static struct advice judge_quota(const struct profile *profile, const struct tally *row)
{
	struct value periods = metric_value(METRIC_THROTTLED_PERIOD_RATIO, profile, &profile->total);

	if (total_sum(profile, Q_QUOTA_PERIODS) < LEAST_PERIODS || !clearly_reaches(periods, PERIODS_RUN_OUT) ||
	    100 * tally_sum(row, Q_THROTTLED_TIME) <= THROTTLED * tally_sum(row, Q_THREAD_TIME))
		return (struct advice){0};
	return advise("quota", "quota", "raise it, or keep fewer threads busy at once",
		      "the CPU quota ran out in %.0f%% of its periods", periods.number);
}

/* Ranks that were measured apart may each have been bound to other cores. */
static double most_cores_allowed(const struct profile *profile)
{
	double of_ranks = 0;

	MAP_FOR_EACH (const struct rank, rank, &profile->ranks)
		of_ranks += tally_sum(&rank->tally, Q_AVAILABLE_CORES);
	return fmax(of_ranks, total_sum(profile, Q_AVAILABLE_CORES));
}

/* Waiting that other programs cause leaves the runnable threads within the cores, and is the verdict's to tell. */
static struct advice judge_crowding(const struct profile *profile, const struct tally *row)
{
	double cores = most_cores_allowed(profile), elapsed = total_sum(profile, Q_REAL_TIME);
	double running = total_sum(profile, Q_CPU_TIME) / elapsed;
	double runnable = running + total_sum(profile, Q_WAIT_TIME) / elapsed;
	bool ran_on_other_cores = running > CROWDED * cores; /* as in a merge of runs */

	if (runnable < CROWDED * cores || ran_on_other_cores || !cores ||
	    100 * tally_sum(row, Q_WAIT_TIME) <= WAITING * tally_sum(row, Q_THREAD_TIME))
		return (struct advice){0};
	return advise("oversubscribed", "oversubscribed", "start fewer threads, or allow more cores",
		      "%.1f threads are runnable on average, on %.0f core%s", runnable, cores, cores == 1 ? "" : "s");
}

static double work_of(const struct tally *row)
{
	return tally_sum(row, Q_CPU_TIME) - tally_sum(row, Q_SPIN_TIME);
}

/* The function in which a thread does most of its work; NULL if it has hardly been sampled. */
static const struct cell *main_work(const struct thread *thread)
{
	const struct cell *most = NULL;

	MAP_FOR_EACH (const struct cell, cell, &thread->cells)
		if (tally_sum(&cell->tally, Q_SAMPLES) >= LEAST_PEER_SAMPLES &&
		    (!most || work_of(&cell->tally) > work_of(&most->tally)))
			most = cell;
	return most;
}

/* Threads are peers if they work mostly in the same function. Others may well have less to do. */
static struct advice judge_balance(const struct profile *profile, const struct thread *member)
{
	const struct cell *job = member->id.tid ? main_work(member) : NULL;
	const struct thread *busiest = member;
	double work = 0;
	int peers = 0;

	/* OpenMP's regions are judged one by one, since the master also has the serial code. */
	if (!job || tally_find(&profile->total, Q_IMBALANCE_TIME))
		return (struct advice){0};
	MAP_FOR_EACH (const struct thread, thread, &profile->threads) {
		const struct cell *its_job = thread->id.tid ? main_work(thread) : NULL;

		if (!its_job || its_job->function != job->function)
			continue;
		peers++;
		work += work_of(&thread->tally);
		if (work_of(&thread->tally) > work_of(&busiest->tally))
			busiest = thread;
	}
	double most = work_of(&busiest->tally), mean = work / peers;
	/* Unless it ran nearly throughout, the others may have come before or after it. */
	if (most < LEAST_SECONDS || most < UNEVEN * mean ||
	    100 * tally_runnable_time(&busiest->tally) < CRITICAL_PATH * total_sum(profile, Q_REAL_TIME))
		return (struct advice){0};
	return advise("imbalance", "imbalance", "share the work evenly, or hand it out in small pieces",
		      "of %d threads with the same job, tid %d works %.2f s and the others %.2f s on average", peers,
		      busiest->id.tid, most, (work - most) / (peers - 1));
}

struct advice advice_for_thread(const struct profile *profile, const struct thread *thread)
{
	const struct tally *row = &thread->tally;
	const struct cell *job = main_work(thread);

	if (total_sum(profile, Q_REAL_TIME) < LEAST_SECONDS)
		return (struct advice){0};
	struct advice advice = judge_quota(profile, row);
	if (!advice.kind)
		advice = judge_crowding(profile, row);
	if (!advice.kind)
		advice = advice_for_openmp_thread(profile, thread);
	if (!advice.kind)
		advice = judge_spinning((struct metric_input){.profile = profile, .row = row});
	if (!advice.kind)
		advice = judge_balance(profile, thread);
	if (!advice.kind && thread->id.tid)
		advice = advice_on_blocking(row, tally_sum(row, Q_THREAD_TIME));
	if (!advice.kind && job)
		advice = advice_for_function(profile, job->function, &job->tally);
	return advice;
}

static void add_program_advice(struct advice_list *list, const struct profile *profile)
{
	const struct thread *busiest = NULL;

	MAP_FOR_EACH (const struct thread, thread, &profile->threads)
		if (thread->id.tid && (!busiest || work_of(&thread->tally) > work_of(&busiest->tally)))
			busiest = thread;
	add_advice(list, judge_quota(profile, &profile->total));
	add_advice(list, judge_crowding(profile, &profile->total));
	if (busiest)
		add_advice(list, judge_balance(profile, busiest));
	add_wait_advice(list, profile);
	add_kernel_advice(list, profile);
}

static double seconds_of(const struct advice *advice)
{
	return advice->loop ? loop_seconds(&advice->loop->tally) : tally_sum(&advice->function->tally, Q_CPU_TIME);
}

static const char *name_of(const struct advice *advice)
{
	return advice->function ? advice->function->name : advice->loop ? advice->loop->function : NULL;
}

static int hotter_first(const void *first, const void *second)
{
	const struct advice *a = first, *b = second;
	double lead = seconds_of(b) - seconds_of(a);

	return (lead > 0) - (lead < 0) ?: strcmp(name_of(a), name_of(b)) ?: strcmp(a->finding, b->finding);
}

/* A runtime spins in several functions, for one reason. Advice with no cause is too general to repeat often. */
static void add_code_advice(struct advice_list *list, const struct profile *profile)
{
	struct judged_loops loops = judge_loops(profile);
	struct advice_list found = {0};
	size_t general = 0;
	bool told_of_spinning = false;

	ARRAY_FOR_EACH (advice, loops.advice)
		add_advice(&found, *advice);
	MAP_FOR_EACH (const struct function, function, &profile->functions)
		if (!openmp_wait_needs_no_advice(profile, function))
			add_advice(&found, judge_function(profile, &loops, function, &function->tally));
	if (found.count)
		qsort(found.items, found.count, sizeof(*found.items), hotter_first);
	ARRAY_FOR_EACH (advice, found) {
		bool is_spinning = !strcmp(advice->kind, "spinning");
		bool is_notable = 100 * seconds_of(advice) >= SHARE_WORTH_REPORTING * total_sum(profile, Q_CPU_TIME);

		if (is_spinning ? is_notable && !told_of_spinning
				: advice->cause || (is_notable && general++ < REPORTED_FUNCTIONS))
			add_advice(list, *advice);
		told_of_spinning |= is_spinning;
	}
	free(found.items);
	judged_loops_deinit(&loops);
}

double advice_gain(const struct advice *advice)
{
	return value_known(advice->gain) ? advice->gain.number : 0;
}

bool advice_gain_is_elapsed(const struct advice *advice)
{
	static const char *const of_waits[] = {"serial", "imbalance", "parallel_overhead", "lock_contention",
					       "blocked"};

	for (size_t i = 0; i < COUNT_OF(of_waits); i++)
		if (advice->cause && !strcmp(advice->cause, of_waits[i]))
			return true;
	return false;
}

/* By insertion, since advice with no gain keeps its order. */
static void sort_by_gain(struct advice_list *list)
{
	for (size_t next = 1; next < list->count; next++) {
		struct advice advice = list->items[next];
		size_t place = next;

		for (; place && advice_gain(&list->items[place - 1]) < advice_gain(&advice); place--)
			list->items[place] = list->items[place - 1];
		list->items[place] = advice;
	}
}

struct advice_list advice_of_run(const struct profile *profile)
{
	struct advice_list list = {0};

	if (total_sum(profile, Q_REAL_TIME) >= LEAST_SECONDS)
		add_program_advice(&list, profile);
	add_code_advice(&list, profile);
	add_python_advice(&list, profile);
	add_openmp_advice(&list, profile);
	sort_by_gain(&list);
	return list;
}

char *advice_text(const struct advice *advice, struct advice_wording wording)
{
	struct text_buffer text;
	FILE *stream = text_buffer_open(&text);

	if (wording.name)
		fprintf(stream, "%s: %s", wording.name, advice->finding);
	else
		fprintf(stream, "%c%s", toupper((unsigned char)*advice->finding), advice->finding + 1);
	if (advice->line)
		fprintf(stream, " (%s)", advice->line);
	else if (advice->loop)
		fprintf(stream, " (loop at 0x%" PRIx64 ")", advice->loop->address);
	else if (wording.hot_line && !advice->is_about_a_call)
		fprintf(stream, " (%s%s)", wording.terse ? "" : "hottest line ", wording.hot_line);
	if (!wording.brief)
		fprintf(stream, "; %s", advice->remedy);
	double gain = advice_gain(advice);
	if (!wording.brief && gain >= LEAST_GAIN_TOLD)
		fprintf(stream, ". That would save about %.*f s", (gain < 10) + (gain < 0.1), gain);
	return text_buffer_close(&text);
}

char *advice_sentence(const struct advice *advice)
{
	const struct function *function = advice->function;

	return advice_text(advice, (struct advice_wording){.name = name_of(advice),
							   .hot_line = function ? function->hot_line : NULL});
}
