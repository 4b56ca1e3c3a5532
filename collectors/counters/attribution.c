#include "collectors/counters/attribution.h"

#include <math.h>

struct attribution {
	const struct counted_interval *counted;
	const struct samples *samples;
	const struct tasks *tasks;
	struct profile *rows;
	struct thread *lone_thread; /* if there is only one, whose counts are the totals */
	struct map residences;	    /* struct residence, by thread */
};

/* Where a thread ran, by its samples of cycles. */
struct residence {
	double on[PMU_LIMIT];
};

static struct thread *thread_of(const struct attribution *attribution, const struct overflow *overflow)
{
	const struct task *task = tasks_find(attribution->tasks, overflow->tid);

	return profile_thread(attribution->rows, task ? task->id : OTHER_THREADS_ID);
}

static void find_residences(struct attribution *attribution)
{
	ARRAY_FOR_EACH (contribution, attribution->counted->contributions) {
		const struct channel_samples *channel = samples_on_channel(attribution->samples, contribution->channel);

		if (contribution->quantity != Q_CYCLES)
			continue;
		MAP_FOR_EACH (const struct overflow, overflow, &channel->overflows) {
			const struct thread *thread = thread_of(attribution, overflow);
			struct residence *residence =
				map_obtain(&attribution->residences, &thread, sizeof(thread), sizeof(*residence));

			residence->on[contribution->pmu] += overflow->events;
		}
	}
}

/* The share of a row's time that it spent on the kinds of core that counted the quantity. */
static double share_counted(const struct counted_interval *counted, enum quantity quantity, const double *time_on)
{
	double all = 0, seen = 0;

	for (size_t pmu = 0; pmu < PMU_LIMIT; pmu++) {
		all += time_on[pmu];
		seen += counted->counted_on[pmu] & QUANTITY_BIT(quantity) ? time_on[pmu] : 0;
	}
	return all > 0 ? seen / all : 1;
}

static void share_out(const struct attribution *attribution, const struct contribution *contribution,
		      const struct channel_samples *channel)
{
	MAP_FOR_EACH (const struct overflow, overflow, &channel->overflows) {
		struct thread *thread = thread_of(attribution, overflow);
		struct function *function =
			profile_function(attribution->rows, overflow->symbol->name, overflow->symbol->module);
		double share = overflow->events / channel->events, sum = contribution->amount.sum * share;
		struct amount part = {.sum = sum,
				      .variance = sum * sum * (1 - share) / overflow->samples,
				      .bias_bound = contribution->amount.bias_bound * share,
				      .source = source_weaker(contribution->amount.source, SOURCE_SAMPLED)};

		cell_add(thread_cell(thread, function), contribution->quantity, part);
		if (overflow->loop)
			tally_add(&machine_loop_row(overflow->loop, attribution->rows)->tally, contribution->quantity,
				  part);
		if (!attribution->lone_thread)
			tally_add(&thread->tally, contribution->quantity, part);
	}
}

static struct amount coverage(const struct tally *row, double share, double bias_per_second, enum source source)
{
	double seconds = tally_sum(row, Q_USER_TIME);

	return (struct amount){
		.covered = seconds * share, .bias_bound = fmax(0, seconds) * bias_per_second, .source = source};
}

/* Also where no overflow fell in this interval, or a rare function's lucky ones would be scaled up. */
static void cover_rows(const struct attribution *attribution, enum quantity quantity, double unattributed,
		       enum source source)
{
	const struct counted_interval *counted = attribution->counted;
	enum source sampled = source_weaker(source, SOURCE_SAMPLED);
	double user_time = tally_sum(&attribution->rows->total, Q_USER_TIME);
	double bias_bound = user_time > 0 ? unattributed / user_time : 0;

	MAP_FOR_EACH (struct thread, thread, &attribution->rows->threads) {
		const struct residence *residence = map_find(&attribution->residences, &thread, sizeof(thread));
		double share = share_counted(counted, quantity, residence ? residence->on : counted->seconds_on);

		if (share <= 0 || !(residence || tally_find(&thread->tally, Q_SAMPLES)))
			continue;
		if (!attribution->lone_thread)
			tally_add(&thread->tally, quantity, coverage(&thread->tally, share, bias_bound, sampled));
		MAP_FOR_EACH (struct cell, cell, &thread->cells)
			if (*cell->function->module)
				cell_add(cell, quantity, coverage(&cell->tally, share, bias_bound, sampled));
	}
	double share = share_counted(counted, quantity, counted->seconds_on);
	MAP_FOR_EACH (struct loop, loop, &attribution->rows->loops)
		if (share > 0)
			tally_add(&loop->tally, quantity, coverage(&loop->tally, share, bias_bound, sampled));
}

static void attribute(const struct attribution *attribution, enum quantity quantity)
{
	const struct counted_interval *counted = attribution->counted;
	struct tally *total = &attribution->rows->total;
	double unattributed = 0;
	enum source source = SOURCE_COUNTED;

	ARRAY_FOR_EACH (contribution, counted->contributions) {
		const struct channel_samples *channel = samples_on_channel(attribution->samples, contribution->channel);

		if (contribution->quantity != quantity)
			continue;
		tally_add(total, quantity, contribution->amount);
		source = source_weaker(source, contribution->amount.source);
		unattributed += channel->events > 0 ? 0 : contribution->amount.sum;
		share_out(attribution, contribution, channel);
	}
	tally_add(total, quantity, coverage(total, share_counted(counted, quantity, counted->seconds_on), 0, source));
	if (attribution->lone_thread)
		tally_add(&attribution->lone_thread->tally, quantity, *tally_find(total, quantity));
	/* A counter that has advanced but never overflowed says nothing of where. */
	if (unattributed == 0 || (counted->ever_sampled & QUANTITY_BIT(quantity)))
		cover_rows(attribution, quantity, unattributed, source);
}

static void copy_basis(struct tally *into, const struct tally *from)
{
	static const enum quantity basis[] = {Q_USER_TIME, Q_SAMPLES};

	for (size_t i = 0; i < COUNT_OF(basis); i++)
		if (tally_find(from, basis[i]))
			tally_add(into, basis[i], *tally_find(from, basis[i]));
}

/* The same threads, cells and loops, with only what says how much of each a counter has covered. */
static struct profile *rows_like(const struct profile *interval)
{
	struct profile *rows = profile_create();

	copy_basis(&rows->total, &interval->total);
	MAP_FOR_EACH (const struct loop, loop, &interval->loops)
		copy_basis(&profile_loop(rows, loop)->tally, &loop->tally);
	MAP_FOR_EACH (const struct thread, from, &interval->threads) {
		struct thread *thread = profile_thread(rows, from->id);

		copy_basis(&thread->tally, &from->tally);
		MAP_FOR_EACH (const struct cell, cell, &from->cells) {
			struct function *function =
				profile_function(rows, cell->function->name, cell->function->module);

			copy_basis(&thread_cell(thread, function)->tally, &cell->tally);
		}
	}
	return rows;
}

struct profile *attribute_counts(const struct counted_interval *counted, quantity_set wanted,
				 const struct samples *samples, const struct tasks *tasks,
				 const struct profile *interval)
{
	struct profile *rows = rows_like(interval);
	struct attribution attribution = {.counted = counted, .samples = samples, .tasks = tasks, .rows = rows};

	attribution.lone_thread = map_count(&rows->threads) == 1 ? map_first(&rows->threads) : NULL;
	find_residences(&attribution);
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		if (wanted & QUANTITY_BIT(quantity))
			attribute(&attribution, quantity);
	map_clear(&attribution.residences);
	return rows;
}
