#include "model/advice/advice.h"

#include "model/advice/python.h"
#include "model/advice/rule.h"
#include "model/metrics/metric.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>
#include <string.h>

/* The least evidence. docs/inspect.md lists these and the thresholds. */
#define LEAST_PERIODS 5
#define LEAST_PEER_SAMPLES 10

/* Percentages. */
#define SHARE_WORTH_REPORTING 5 /* of all CPU time */
#define SPINNING 25		/* of a row's user time */
#define MISSING 30
#define MOSTLY_MISSING 50
#define DIVIDING 25
#define SCALAR 30
#define VECTOR 30
#define PERIODS_RUN_OUT 5
#define THROTTLED 1 /* of elapsed time */
#define WAITING 20
#define BLOCKED 80
#define CRITICAL_PATH 70

/* Ratios. */
#define CROWDED 1.25 /* runnable threads to cores */
#define UNEVEN 1.3   /* the busiest thread's work to the mean */
#define NARROW 0.6   /* the mean width of vectors to the widest */

#define REPORTED_FUNCTIONS 5

static const char kind_spinning[] = "spinning";

static struct advice advise_on_share(const char *kind, const char *cause, const char *what, struct value percent,
				     const char *remedy)
{
	return advise(kind, cause, remedy, "%s %s%% of its time", what, figure_rounded(percent).text);
}

static struct value user_share(struct metric_input in, enum quantity part)
{
	return value_percent(input_value(in, part), input_value(in, Q_USER_TIME), "no user time");
}

static double total_sum(const struct profile *profile, enum quantity quantity)
{
	return tally_sum(&profile->total, quantity);
}

static struct advice judge_spinning(struct metric_input in)
{
	struct value spin = user_share(in, Q_SPIN_TIME);

	if (tally_sum(in.row, Q_SAMPLES) < LEAST_SAMPLES || !clearly_reaches(spin, SPINNING))
		return (struct advice){0};
	return advise_on_share(kind_spinning, "spinning", "spinning takes", spin,
			       "even out the work that it waits for, or let it sleep instead");
}

/* A divide that waits for its operand is both, so the larger figure decides. Scalar code hides some misses. */
static struct advice judge_stalls(struct metric_input in)
{
	struct value miss = user_share(in, Q_L1D_MISS_TIME), divide = user_share(in, Q_DIVIDE_TIME);
	bool missing = clearly_reaches(miss, user_share(in, Q_SCALAR_FLOAT_TIME).number > miss.number ? MOSTLY_MISSING
												      : MISSING);

	if (clearly_reaches(divide, DIVIDING) && !(missing && miss.number > divide.number))
		return advise_on_share("divides", "divides", "divides and square roots take", divide,
				       "move them out of the loop, or multiply by a reciprocal");
	if (missing)
		return advise_on_share(
			"memory", NULL, "waiting for memory takes", miss,
			"visit the data in the order in which it is stored, or in blocks that fit the cache");
	return (struct advice){0};
}

static bool is_library(const struct function *function, const char *stem)
{
	size_t length = strlen(stem);

	return !strncmp(function->module, stem, length) && strspn(function->module + length, ".-");
}

/* No compiler flag reaches it. */
static bool is_generated(const struct function *function)
{
	return *function->module == '[';
}

static struct advice judge_scalar(struct metric_input in, const struct function *function)
{
	struct value scalar = user_share(in, Q_SCALAR_FLOAT_TIME);
	const char *remedy = "if the loop's steps are independent, try -O3 -march=native, and -ffast-math for a sum";

	if (!clearly_reaches(scalar, SCALAR) ||
	    tally_sum(in.row, Q_VECTOR_TIME) > tally_sum(in.row, Q_SCALAR_FLOAT_TIME))
		return (struct advice){0};
	if (is_library(function, "libm"))
		remedy = "call it less often, or build its caller with -O3 -ffast-math to get its vector form";
	else if (is_generated(function))
		remedy = "a simpler loop over arrays may let the runtime use vectors";
	return advise_on_share("scalar_float", NULL, "scalar floating point takes", scalar, remedy);
}

/* The C library chooses its own width for each CPU. */
static struct advice judge_width(struct metric_input in, const struct function *function)
{
	struct value vector = user_share(in, Q_VECTOR_TIME);
	int widest = in.profile->run.vector_bits;

	if (!clearly_reaches(vector, VECTOR) || is_library(function, "libc") || is_generated(function))
		return (struct advice){0};
	double mean_bits = tally_sum(in.row, Q_VECTOR_BIT_TIME) / tally_sum(in.row, Q_VECTOR_TIME);
	if (!(mean_bits > 0 && mean_bits <= NARROW * widest))
		return (struct advice){0};

	double bits = exp2(round(log2(mean_bits)));
	AUTO_FREE char *what = string_format("%.0f-bit vectors, on a CPU with %d, take", bits, widest);
	return advise_on_share("narrow_vectors", "narrow_vectors", what, vector,
			       bits < 256 ? "try -march=native" : "try -march=native -mprefer-vector-width=512");
}

struct advice advice_for_function(const struct profile *profile, const struct function *function,
				  const struct tally *row)
{
	struct metric_input in = {.profile = profile, .row = row};

	if (tally_sum(row, Q_SAMPLES) < LEAST_SAMPLES || !has_cpu_share(profile, &function->tally, SHARE_WORTH_ADVICE))
		return (struct advice){0};
	struct advice advice = judge_spinning(in);
	if (!advice.kind)
		advice = judge_stalls(in);
	if (!advice.kind)
		advice = judge_scalar(in, function);
	if (!advice.kind)
		advice = judge_width(in, function);
	advice.function = advice.kind ? function : NULL;
	return advice;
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

	if (!job)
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

static struct advice judge_blocking(const struct tally *row, double elapsed)
{
	double percent = 100 * (1 - tally_runnable_time(row) / elapsed);

	if (!tally_find(row, Q_WAIT_TIME) || elapsed < LEAST_SECONDS || percent < BLOCKED)
		return (struct advice){0};
	return advise("blocked", "blocked", "`strace -f -T` shows what it waits for",
		      "it wants no CPU for %.0f%% of the time, so faster code would gain little", fmin(percent, 100));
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
		advice = judge_spinning((struct metric_input){.profile = profile, .row = row});
	if (!advice.kind)
		advice = judge_balance(profile, thread);
	if (!advice.kind && thread->id.tid)
		advice = judge_blocking(row, tally_sum(row, Q_THREAD_TIME));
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
	add_advice(list, judge_blocking(&profile->total, total_sum(profile, Q_REAL_TIME)));
}

static int hotter_first(const void *first, const void *second)
{
	const struct function *a = ((const struct advice *)first)->function;
	const struct function *b = ((const struct advice *)second)->function;
	double lead = tally_sum(&b->tally, Q_CPU_TIME) - tally_sum(&a->tally, Q_CPU_TIME);

	return (lead > 0) - (lead < 0) ?: strcmp(a->name, b->name) ?: strcmp(a->module, b->module);
}

/* A runtime spins in several functions, for one reason. */
static void add_function_advice(struct advice_list *list, const struct profile *profile)
{
	struct advice_list found = {0};
	size_t limit = list->count + REPORTED_FUNCTIONS;
	bool told_of_spinning = false;

	MAP_FOR_EACH (const struct function, function, &profile->functions)
		if (has_cpu_share(profile, &function->tally, SHARE_WORTH_REPORTING))
			add_advice(&found, advice_for_function(profile, function, &function->tally));
	if (found.count)
		qsort(found.items, found.count, sizeof(*found.items), hotter_first);
	ARRAY_FOR_EACH (advice, found) {
		if (list->count < limit && !(told_of_spinning && advice->kind == kind_spinning))
			add_advice(list, *advice);
		told_of_spinning |= advice->kind == kind_spinning;
	}
	free(found.items);
}

static double gain_of(const struct advice *advice)
{
	return value_known(advice->gain) ? advice->gain.number : 0;
}

/* By insertion, since advice with no gain keeps its order. */
static void sort_by_gain(struct advice_list *list)
{
	for (size_t next = 1; next < list->count; next++) {
		struct advice advice = list->items[next];
		size_t place = next;

		for (; place && gain_of(&list->items[place - 1]) < gain_of(&advice); place--)
			list->items[place] = list->items[place - 1];
		list->items[place] = advice;
	}
}

struct advice_list advice_of_run(const struct profile *profile)
{
	struct advice_list list = {0};

	if (total_sum(profile, Q_REAL_TIME) >= LEAST_SECONDS)
		add_program_advice(&list, profile);
	add_function_advice(&list, profile);
	add_python_advice(&list, profile);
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
	else if (wording.hot_line)
		fprintf(stream, " (%s%s)", wording.terse ? "" : "hottest line ", wording.hot_line);
	if (!wording.brief)
		fprintf(stream, "; %s", advice->remedy);
	if (!wording.brief && value_known(advice->gain))
		fprintf(stream, ". That would save about %.*f s", advice->gain.number < 10, advice->gain.number);
	return text_buffer_close(&text);
}

char *advice_sentence(const struct advice *advice)
{
	const struct function *function = advice->function;

	return advice_text(advice, (struct advice_wording){.name = function ? function->name : NULL,
							   .hot_line = function ? function->hot_line : NULL});
}
