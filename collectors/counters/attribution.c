#include "collectors/counters/attribution.h"

struct attribution {
	const struct counted_interval *counted;
	const struct samples *samples;
	const struct tasks *tasks;
	struct profile *interval;
	struct map residences; /* struct residence, by thread */
};

/* Where a thread ran, by its samples of cycles. */
struct residence {
	double on[PMU_LIMIT];
};

static struct thread *thread_of(const struct attribution *attribution, const struct overflow *overflow)
{
	const struct task *task = tasks_find(attribution->tasks, overflow->tid);

	return profile_thread(attribution->interval, task ? task->id : OTHER_THREADS_ID);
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
	struct profile *interval = attribution->interval;
	bool one_thread = map_count(&interval->threads) == 1;

	MAP_FOR_EACH (const struct overflow, overflow, &channel->overflows) {
		struct thread *thread = thread_of(attribution, overflow);
		struct function *function = profile_function(interval, overflow->symbol->name, overflow->symbol->module);
		double share = overflow->events / channel->events, sum = contribution->amount.sum * share;
		struct amount part = {.sum = sum, .doubt = contribution->amount.doubt * share, .source = contribution->amount.source};
		struct amount sampled = part;

		sampled.variance = sum * sum * (1 - share) / overflow->samples;
		sampled.source = source_weaker(part.source, SOURCE_SAMPLED);
		cell_add(thread_cell(thread, function), contribution->quantity, sampled);
		tally_add(&thread->tally, contribution->quantity, one_thread ? part : sampled);
	}
}

static struct amount coverage(const struct tally *row, double share, enum source source)
{
	return (struct amount){.covered = tally_sum(row, Q_USER_TIME) * share, .source = source};
}

/* Also where no overflow fell in this interval, or a rare function's lucky ones would be scaled up. */
static void cover_rows(const struct attribution *attribution, enum quantity quantity, double attributed, enum source source)
{
	const struct counted_interval *counted = attribution->counted;
	enum source sampled = source_weaker(source, SOURCE_SAMPLED);
	bool one_thread = map_count(&attribution->interval->threads) == 1;

	MAP_FOR_EACH (struct thread, thread, &attribution->interval->threads) {
		const struct residence *residence = map_find(&attribution->residences, &thread, sizeof(thread));
		double share = attributed * share_counted(counted, quantity, residence ? residence->on : counted->seconds_on);

		if (share <= 0 || !(residence || tally_find(&thread->tally, Q_SAMPLES)))
			continue;
		tally_add(&thread->tally, quantity, coverage(&thread->tally, share, one_thread ? source : sampled));
		MAP_FOR_EACH (struct cell, cell, &thread->cells)
			if (*cell->function->module)
				cell_add(cell, quantity, coverage(&cell->tally, share, sampled));
	}
}

static void attribute(const struct attribution *attribution, enum quantity quantity)
{
	const struct counted_interval *counted = attribution->counted;
	struct tally *total = &attribution->interval->total;
	double all = 0, with_samples = 0;
	enum source source = SOURCE_COUNTED;

	ARRAY_FOR_EACH (contribution, counted->contributions) {
		const struct channel_samples *channel = samples_on_channel(attribution->samples, contribution->channel);

		if (contribution->quantity != quantity)
			continue;
		tally_add(total, quantity, contribution->amount);
		source = source_weaker(source, contribution->amount.source);
		all += contribution->amount.sum;
		with_samples += channel->events > 0 ? contribution->amount.sum : 0;
		share_out(attribution, contribution, channel);
	}
	tally_add(total, quantity, coverage(total, share_counted(counted, quantity, counted->seconds_on), source));
	cover_rows(attribution, quantity, all > 0 ? with_samples / all : 1, source);
}

void attribute_counts(const struct counted_interval *counted, quantity_set wanted, const struct samples *samples,
		      const struct tasks *tasks, struct profile *interval)
{
	struct attribution attribution = {.counted = counted, .samples = samples, .tasks = tasks, .interval = interval};

	find_residences(&attribution);
	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		if (wanted & QUANTITY_BIT(quantity))
			attribute(&attribution, quantity);
	map_clear(&attribution.residences);
}
