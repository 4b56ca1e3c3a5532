#include "model/advice/openmp.h"

#include "model/advice/iteration.h"
#include "model/advice/rule.h"
#include "model/advice/sample_rules.h"
#include "model/metrics/metric.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* Percentages. */
#define UNEVEN_REGION 10    /* of its elapsed time, that even work would save */
#define COSTLY_RUNTIME 30   /* likewise, that less overhead would save */
#define SERIAL_FUNCTION 10  /* of the elapsed time, in serial code outside loops */
#define MOSTLY_SERIAL 25    /* of the elapsed time */
#define NOTABLY_PARALLEL 10 /* likewise */
#define NOTABLE_SPINNING 20 /* of the user time */

#define LEAST_GAIN_SECONDS 0.03
#define LEAST_TEAM 1.5
#define REGION_SECONDS 2e-6 /* to open and close one, with a small team that spins */

static struct value elapsed(const struct profile *profile, const struct tally *row, enum quantity quantity)
{
	return parallel_elapsed(profile, row, profile_value(profile, row, quantity));
}

static double real_time(const struct profile *profile)
{
	return tally_sum(&profile->total, Q_REAL_TIME);
}

static bool takes_share(const struct profile *profile, struct value seconds, double percent)
{
	return clearly_reaches(seconds, fmax(LEAST_GAIN_SECONDS, percent / 100 * real_time(profile)));
}

static double threads_at_once(const struct profile *profile)
{
	return fmin(parallel_team_size(&profile->total), tally_sum(&profile->total, Q_AVAILABLE_CORES) ?: INFINITY);
}

static bool saves_share(struct value gain, double seconds, double percent)
{
	return clearly_reaches(gain, fmax(LEAST_GAIN_SECONDS, seconds * percent / 100));
}

static struct advice judge_imbalance(const struct profile *profile, const struct parallel_row *row, double seconds)
{
	struct value gain = elapsed(profile, &row->tally, Q_UNEVEN_TIME);
	struct value idle = value_percent(profile_value(profile, &row->tally, Q_IMBALANCE_TIME),
					  profile_value(profile, &row->tally, Q_TEAM_TIME), "it took no time");

	if (!value_known(idle) || !saves_share(gain, seconds, UNEVEN_REGION))
		return (struct advice){0};
	struct advice advice = advise(
		"imbalance", "imbalance", "try schedule(dynamic) or schedule(static, 1), or share the work evenly",
		"work is uneven in this parallel region, so its threads idle for %s%% of their time",
		figure_rounded(idle).text);
	advice.gain = gain;
	return advice;
}

static struct advice judge_dispatch(const struct profile *profile, const struct parallel_row *row, double seconds)
{
	struct value share = value_percent(profile_value(profile, &row->tally, Q_DISPATCH_TIME),
					   profile_value(profile, &row->tally, Q_TEAM_TIME), "it took no time");
	struct value gain = value_scale(share, seconds / 100);

	if (!saves_share(gain, seconds, COSTLY_RUNTIME))
		return (struct advice){0};
	struct advice advice =
		advise("overhead", "parallel_overhead",
		       "give its schedule a larger chunk size, or use schedule(static) if the work is even",
		       "handing out iterations takes %s%% of the threads' time in this parallel region",
		       figure_rounded(share).text);
	advice.gain = gain;
	return advice;
}

static struct advice judge_slowdown(const struct profile *profile, const struct parallel_row *row, double seconds)
{
	struct value gain = elapsed(profile, &row->tally, Q_SLOWDOWN_TIME);
	/* On busy CPUs, the rest of its time is spent in queues. */
	double unqueued = fmin(seconds, gain.number + elapsed(profile, &row->tally, Q_CPU_TIME).number);

	if (!saves_share(gain, unqueued, COSTLY_RUNTIME))
		return (struct advice){0};
	struct advice advice = advise(
		"overhead", "parallel_overhead",
		"run it on one thread, or give it more work each time that it opens, meets a barrier or makes a task",
		"the runtime's overhead makes this parallel region last %.2f s longer than all its threads' work "
		"together",
		gain.number);
	advice.gain = gain;
	return advice;
}

/* A better schedule keeps the threads, so it comes before giving them up. */
static struct advice judge_region(const struct profile *profile, const struct parallel_row *row)
{
	struct value seconds = elapsed(profile, &row->tally, Q_PARALLEL_TIME);

	if (!takes_share(profile, seconds, SHARE_WORTH_ADVICE))
		return (struct advice){0};
	struct advice overhead = judge_dispatch(profile, row, seconds.number);
	struct advice imbalance = judge_imbalance(profile, row, seconds.number);

	if (!overhead.kind)
		overhead = judge_slowdown(profile, row, seconds.number);
	return advice_gain(&overhead) > advice_gain(&imbalance) ? overhead : imbalance;
}

static bool has_regions(const struct profile *profile, const struct module *file)
{
	MAP_FOR_EACH (const struct parallel_row, row, &profile->parallel_rows)
		if (row->kind == PARALLEL_REGION && row->file == file)
			return true;
	return false;
}

/* A program that only happens to call a parallel library, such as an interpreter, is not meant to be parallel. */
static bool is_meant_to_be_parallel(const struct profile *profile, const struct parallel_row *row)
{
	return has_regions(profile, row->file) ||
	       (row->line &&
		takes_share(profile, elapsed(profile, &profile->total, Q_PARALLEL_TIME), NOTABLY_PARALLEL));
}

static const struct loop *loop_at(const struct profile *profile, const struct parallel_row *row, uint64_t offset)
{
	return profile_find_loop(profile,
				 &(struct loop){.function = row->function, .file = row->file, .offset = offset});
}

/* How often the row's nest was entered, going by one loop in it; 0 if unknown, or if that is in another nest. */
static double entries_by(const struct profile *profile, const struct parallel_row *row, const struct loop *loop)
{
	double entries = loop_iterations(loop);

	for (int depth = loop->depth; loop && depth > 0; depth--, loop = loop_at(profile, row, loop->outer)) {
		struct value trips = metric_value(METRIC_TRIP_COUNT, profile, &loop->tally);

		if (!value_known(trips))
			return 0;
		entries /= trips.number + trips.error;
		if (loop->offset == row->offset)
			return entries;
	}
	return 0;
}

/* The mean time from entering a serial nest to leaving it; infinite if unknown. Its hottest loop is counted best. */
static double seconds_of_a_pass(const struct profile *profile, const struct parallel_row *row)
{
	double entries = 0, hottest = 0;

	MAP_FOR_EACH (const struct loop, loop, &profile->loops) {
		double seconds = tally_sum(&loop->tally, Q_CPU_TIME);
		double own = seconds > hottest && loop == loop_at(profile, row, loop->offset)
				     ? entries_by(profile, row, loop)
				     : 0;

		if (own > 0) {
			entries = own;
			hottest = seconds;
		}
	}
	return entries > 0 ? tally_sum(&row->tally, Q_SERIAL_TIME) / entries : INFINITY;
}

/* Opening a region for each pass must leave at least half of the gain. */
static struct advice advise_on_serial_loop(double seconds, struct value gain, double pass)
{
	double left = 1 - REGION_SECONDS * (seconds / pass) / gain.number;

	if (left < 0.5)
		return advise(
			"serial", "serial",
			"that is too brief for a parallel region, so parallelise the code that calls it",
			"this serial loop runs on one thread for %.2f s while the rest of the team idles, but for "
			"only ~%.2g microseconds at a time",
			seconds, 1e6 * pass);
	struct advice advice = advise(
		"serial", "serial",
		isfinite(pass) ? "if its iterations are independent, parallelise it with `omp parallel for`"
			       : "if its iterations are independent, parallelise it with `omp parallel for`, or its "
				 "caller if it lasts only microseconds",
		"this serial loop runs on one thread for %.2f s while the rest of the team idles", seconds);
	advice.gain = value_scale(gain, left);
	return advice;
}

static struct advice judge_serial(const struct profile *profile, const struct parallel_row *row,
				  const struct tally *sum)
{
	struct value seconds = elapsed(profile, sum, Q_SERIAL_TIME);
	bool is_loop = row->kind == PARALLEL_SERIAL_LOOP;
	double threads = threads_at_once(profile);
	struct value gain = value_scale(seconds, 1 - 1 / fmax(1, threads));
	/* A brief loop is likely to be part of starting up, so it has to promise more. */
	struct value judged = is_loop && seconds.number < LEAST_SECONDS ? gain : seconds;

	if (threads < LEAST_TEAM || !takes_share(profile, judged, is_loop ? SHARE_WORTH_ADVICE : SERIAL_FUNCTION) ||
	    !is_meant_to_be_parallel(profile, row))
		return (struct advice){0};
	if (is_loop)
		return advise_on_serial_loop(seconds.number, gain, seconds_of_a_pass(profile, row));
	return advise("serial", "serial", "parallelise it, or let it overlap with a parallel region",
		      "serial code runs on one thread for %.2f s while the rest of the team idles", seconds.number);
}

static struct advice judge_lock(const struct profile *profile, const struct parallel_row *row, const struct tally *sum)
{
	static const struct {
		const char *verb, *noun, *remedy;
	} words[PARALLEL_KIND_COUNT] = {
		[PARALLEL_CRITICAL] = {"to enter", "critical section",
				       "do less inside it, or use a reduction or a copy for each thread"},
		[PARALLEL_LOCK] = {"for", "OpenMP lock",
				   "hold it for less time, or give each part of the data its own"},
		[PARALLEL_ORDERED] = {"for their turn in", "ordered section",
				      "do less inside it, or store the results and order them afterwards"},
	};
	struct value waited = profile_value(profile, sum, Q_OPENMP_LOCK_TIME);
	struct value gain =
		value_scale(parallel_elapsed(profile, sum, waited), 1 / fmax(1, parallel_team_size(&profile->total)));

	if (!takes_share(profile, gain, SHARE_WORTH_ADVICE))
		return (struct advice){0};
	struct advice advice =
		advise("lock_contention", "lock_contention", words[row->kind].remedy,
		       "threads wait %.2f s in all %s %s %s%s%s", waited.number, words[row->kind].verb,
		       row->lock ? "the" : "this", words[row->kind].noun, row->lock ? " " : "", row->lock ?: "");
	advice.gain = gain;
	return advice;
}

/* A compiler may make several loops, or calls, of one statement. As among all loops, each function's are apart. */
static bool is_same_statement(const struct parallel_row *a, const struct parallel_row *b)
{
	return a == b || (a->kind == b->kind && a->line && b->line && !strcmp(a->line, b->line) && a->file == b->file &&
			  (a->kind != PARALLEL_SERIAL_LOOP || !strcmp(a->function, b->function)));
}

static struct advice judge_statement(const struct profile *profile, const struct parallel_row *row)
{
	enum quantity measure = parallel_row_measure(row);
	const struct parallel_row *longest = row;
	struct tally sum = {0};

	MAP_FOR_EACH (const struct parallel_row, other, &profile->parallel_rows) {
		if (!is_same_statement(row, other))
			continue;
		tally_merge(&sum, &other->tally, MERGE_IN_SEQUENCE);
		longest = tally_sum(&other->tally, measure) > tally_sum(&longest->tally, measure) ? other : longest;
	}
	struct advice advice =
		measure == Q_SERIAL_TIME ? judge_serial(profile, longest, &sum) : judge_lock(profile, row, &sum);
	tally_deinit(&sum);
	return advice;
}

struct advice advice_for_parallel_row(const struct profile *profile, const struct parallel_row *row)
{
	if (real_time(profile) < LEAST_SECONDS)
		return (struct advice){0};
	struct advice advice =
		row->kind == PARALLEL_REGION ? judge_region(profile, row) : judge_statement(profile, row);
	advice.function = advice.kind ? profile_find_function(profile, row->function, row->module) : NULL;
	advice.line = advice.kind ? row->line : NULL;
	return advice;
}

/* For serial time that is spread thinly, or spent asleep or in libraries. */
static struct advice judge_serial_share(const struct profile *profile)
{
	struct value seconds = elapsed(profile, &profile->total, Q_SERIAL_TIME);

	if (real_time(profile) < LEAST_SECONDS || threads_at_once(profile) < LEAST_TEAM ||
	    !takes_share(profile, seconds, MOSTLY_SERIAL) ||
	    !takes_share(profile, elapsed(profile, &profile->total, Q_PARALLEL_TIME), NOTABLY_PARALLEL))
		return (struct advice){0};
	return advise("serial", "serial", "more threads will not shorten that; parallelise or overlap what runs there",
		      "%.0f%% of the elapsed time is outside parallel regions",
		      fmin(100, 100 * seconds.number / real_time(profile)));
}

void add_openmp_advice(struct advice_list *list, const struct profile *profile)
{
	AUTO_FREE const struct parallel_row **rows = parallel_rows_in_order(profile);
	bool told_of_serial = false;

	for (size_t i = 0; rows[i]; i++) {
		size_t first = rows[i]->kind == PARALLEL_REGION ? i : 0;

		while (!is_same_statement(rows[first], rows[i]))
			first++;
		struct advice advice = first == i ? advice_for_parallel_row(profile, rows[i]) : (struct advice){0};
		told_of_serial |= advice.kind && !strcmp(advice.kind, "serial");
		add_advice(list, advice);
	}
	if (!told_of_serial)
		add_advice(list, judge_serial_share(profile));
}

static bool explains_wait(const char *cause, const char *wait)
{
	if (!strcmp(wait, FUNCTION_OPENMP_BARRIER))
		return !strcmp(cause, "imbalance") || !strcmp(cause, "parallel_overhead");
	return !strcmp(cause, strcmp(wait, FUNCTION_OPENMP_IDLE) ? "lock_contention" : "serial");
}

struct advice advice_for_openmp_wait(const struct profile *profile, const struct function *function)
{
	struct advice_list list = {0};
	struct advice best = {0};
	double best_score = -1;

	if (is_openmp_wait(function->name))
		add_openmp_advice(&list, profile);
	ARRAY_FOR_EACH (advice, list) {
		double score =
			(explains_wait(advice->cause, function->name) ? real_time(profile) : 0) + advice_gain(advice);

		if (score > best_score) {
			best = *advice;
			best_score = score;
		}
	}
	free(list.items);
	return best;
}

struct advice advice_on_openmp_spinning(struct metric_input in)
{
	struct advice advice = judge_spinning(in);

	snprintf(advice.remedy, sizeof(advice.remedy), "%s",
		 "no one cause stands out, so look for busy CPUs, very short regions or uneven work, or let it sleep "
		 "with OMP_WAIT_POLICY=passive");
	return advice;
}

static bool spins_much(const struct tally *row)
{
	return 100 * tally_sum(row, Q_SPIN_TIME) >= NOTABLE_SPINNING * tally_sum(row, Q_USER_TIME);
}

bool openmp_wait_needs_no_advice(const struct profile *profile, const struct function *function)
{
	return is_openmp_wait(function->name) &&
	       (!spins_much(&profile->total) || advice_for_openmp_wait(profile, function).kind);
}

struct advice advice_for_openmp_thread(const struct profile *profile, const struct thread *thread)
{
	const struct cell *longest = NULL;

	MAP_FOR_EACH (const struct cell, cell, &thread->cells)
		if (is_openmp_wait(cell->function->name) &&
		    (!longest || tally_sum(&cell->tally, Q_CPU_TIME) > tally_sum(&longest->tally, Q_CPU_TIME)))
			longest = cell;
	if (!longest || !spins_much(&thread->tally))
		return (struct advice){0};
	struct advice advice = advice_for_openmp_wait(profile, longest->function);
	return advice.kind
		       ? advice
		       : advice_on_openmp_spinning((struct metric_input){.profile = profile, .row = &thread->tally});
}
