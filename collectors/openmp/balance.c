#include "collectors/openmp/balance.h"

#include <math.h>
#include <stdlib.h>

/* What a region's threads did, over all of the team. */
struct region_sum {
	const struct account *account;
	double work, sampled, variance;
	double lead;  /* of the busiest thread over the mean */
	double claim; /* to the idle time that no lead explains */
	double idle;
};

void balance_deinit(struct balance *balance)
{
	MAP_FOR_EACH (struct account, account, &balance->accounts)
		free(account->threads);
	map_clear(&balance->accounts);
}

struct account *balance_account(struct balance *balance, const struct openmp_place *place)
{
	struct account *account = map_obtain(&balance->accounts, &place, sizeof(place), sizeof(*account));

	account->place = place;
	if (!account->threads && (!place || place->kind == PARALLEL_REGION))
		account->threads = allocate(balance->size * sizeof(*account->threads));
	return account;
}

/*
 * The largest of several noisy figures is too large, so the lead shrinks by the part of their spread that is noise. A
 * thread that took more chunks only because the others had no CPU leads in samples, but not in elapsed time.
 */
static struct region_sum sum_region(const struct balance *balance, const struct account *account)
{
	struct region_sum sum = {account};
	const struct thread_work *busiest = account->threads, *end = account->threads + balance->size;
	double size = (double)balance->size, spread = 0;

	for (const struct thread_work *thread = account->threads; thread < end; thread++) {
		sum.work += thread->elapsed;
		sum.sampled += thread->sampled;
		sum.variance += thread->variance;
		busiest = thread->sampled > busiest->sampled ? thread : busiest;
	}
	for (const struct thread_work *thread = account->threads; thread < end; thread++)
		spread += pow(thread->sampled - sum.sampled / size, 2);
	double signal = spread > 0 ? fmax(0, 1 - sum.variance * (size - 1) / size / spread) : 0;
	sum.lead = fmax(0, fmin(signal * (busiest->sampled - sum.sampled / size), busiest->elapsed - sum.work / size));
	sum.claim = fmax(0, account->idle - size * sum.lead);
	return sum;
}

static struct amount sampled(double sum)
{
	return (struct amount){.sum = sum, .source = SOURCE_SAMPLED};
}

static struct amount as_sampled(struct amount amount)
{
	amount.source = SOURCE_SAMPLED;
	return amount;
}

static struct amount weighted(const struct balance *balance, struct amount amount)
{
	return (struct amount){.sum = amount.sum * balance->weight,
			       .variance = amount.variance * balance->weight * balance->weight,
			       .bias_bound = amount.bias_bound * balance->weight,
			       .source = SOURCE_SAMPLED};
}

static struct tally *row_of(const struct openmp_place *place, struct profile *profile)
{
	const struct location *location = &place->location;

	return &profile_parallel_row(profile, &(struct parallel_row){place->kind, (char *)location->symbol->name,
								     (char *)location->symbol->module,
								     &(struct module){(char *)location->path,
										      (char *)location->build_id},
								     location->offset})
			->tally;
}

/* Threads also wait for one that has lost its CPU, or had to queue for a lock; no schedule would mend that. */
static double gain_of_even_work(const struct balance *balance, const struct region_sum *region, double share_of_time)
{
	double size = (double)balance->size, workers = fmin(size, balance->cores);
	double explained = (size - 1) * balance->queued * share_of_time + region->account->lock.sum;
	double steady = region->lead + region->sampled / size - region->sampled / workers;

	return fmax(0, fmin(region->idle / size, fmax(steady, (region->account->plain_idle - explained) / size)));
}

/*
 * However uneven the work, some thread is doing it. So a region that lasts longer than all of its work together has
 * lost that time in the runtime, unless threads were queueing for a CPU or a lock.
 */
static struct amount slowdown_of(const struct balance *balance, const struct region_sum *region, struct amount elapsed,
				 double share_of_time)
{
	double work = region->work - region->account->overhead;
	double lost = elapsed.sum - work - balance->queued * share_of_time - region->account->lock.sum;

	if (!(lost > 0))
		return (struct amount){0};
	return (struct amount){.sum = lost,
			       .variance = elapsed.variance + region->variance,
			       .bias_bound = fmin(lost, elapsed.bias_bound)};
}

static void book_region(const struct balance *balance, const struct region_sum *region, double team_seconds,
			struct tally *row)
{
	double size = (double)balance->size, own = region->work + region->idle + region->account->lock.sum;
	double share = team_seconds > 0 ? own / team_seconds : 0;
	double of_idle = balance->idle.sum > 0 ? region->idle / balance->idle.sum : 0;
	double unproven = fmax(0, region->idle - fmax(size * region->lead, region->account->plain_idle));
	struct amount idle = {.sum = region->idle,
			      .variance = of_idle * balance->idle.variance,
			      .bias_bound = of_idle * balance->idle.bias_bound + unproven * (1 - share),
			      .source = SOURCE_SAMPLED};
	struct amount elapsed = sampled(share * fmax(0, balance->elapsed - balance->serial.sum));

	elapsed.variance = (region->variance + idle.variance) / (size * size) * (1 - share) +
			   share * share * balance->serial.variance;
	elapsed.bias_bound = idle.bias_bound / size;
	tally_add(row, Q_CPU_TIME,
		  (struct amount){.sum = region->sampled, .variance = region->variance, .source = SOURCE_SAMPLED});
	tally_add(row, Q_PARALLEL_TIME, weighted(balance, elapsed));
	tally_add(row, Q_OPENMP_LOCK_TIME, as_sampled(region->account->lock));
	tally_add(row, Q_DISPATCH_TIME, as_sampled(region->account->dispatch));
	if (!balance->is_whole)
		return;
	double gain = gain_of_even_work(balance, region, share);
	tally_add(row, Q_TEAM_TIME, sampled(size * elapsed.sum));
	tally_add(row, Q_IMBALANCE_TIME, idle);
	tally_add(row, Q_SLOWDOWN_TIME, weighted(balance, slowdown_of(balance, region, elapsed, share)));
	tally_add(row, Q_UNEVEN_TIME,
		  weighted(balance, (struct amount){.sum = gain, .variance = gain > 0 ? region->variance / size : 0}));
}

/*
 * A steady lead shows in sums, however short the region. The idle time that leads leave unexplained goes to the regions
 * in which it was seen.
 */
static void book_regions(const struct balance *balance, struct profile *profile)
{
	ARRAY(struct region_sum) regions = {0};
	double led = 0, claims = 0, work = 0, team_seconds = balance->idle.sum;

	MAP_FOR_EACH (const struct account, account, &balance->accounts)
		if (account->threads)
			*ARRAY_PUSH(regions) = sum_region(balance, account);
	ARRAY_FOR_EACH (region, regions) {
		led += (double)balance->size * region->lead;
		claims += region->claim;
		work += region->work;
		team_seconds += region->work + region->account->lock.sum;
	}
	double rest = fmax(0, balance->idle.sum - led), honoured = led > 0 ? fmin(1, balance->idle.sum / led) : 0;
	ARRAY_FOR_EACH (region, regions) {
		double share = claims > 0 ? region->claim / claims : work > 0 ? region->work / work : 0;

		region->idle = honoured * (double)balance->size * region->lead + rest * share;
		if (region->account->place)
			book_region(balance, region, team_seconds, row_of(region->account->place, profile));
	}
	free(regions.items);
}

static void book_other_place(const struct account *account, struct tally *row)
{
	static const enum quantity none[] = {Q_PARALLEL_TIME, Q_TEAM_TIME, Q_IMBALANCE_TIME};

	for (size_t i = 0; i < COUNT_OF(none); i++)
		tally_add(row, none[i], sampled(0));
	tally_add(row, Q_OPENMP_LOCK_TIME, as_sampled(account->lock));
}

void balance_book(const struct balance *balance, bool with_serial, struct profile *profile, struct tally *sum)
{
	struct amount parallel = as_sampled(balance->serial);

	book_regions(balance, profile);
	tally_add(sum, Q_OPENMP_LOCK_TIME, sampled(0));
	MAP_FOR_EACH (const struct account, account, &balance->accounts) {
		bool is_region = account->threads;

		if (is_region)
			tally_add(sum, Q_OPENMP_LOCK_TIME, as_sampled(account->lock));
		else if (with_serial || account->lock.sum > 0)
			book_other_place(account, row_of(account->place, profile));
		if (with_serial && account->place)
			tally_add(row_of(account->place, profile), Q_SERIAL_TIME, as_sampled(account->serial));
	}
	parallel.sum = fmax(0, balance->elapsed - balance->serial.sum);
	if (balance->is_whole) {
		tally_add(sum, Q_IMBALANCE_TIME, as_sampled(balance->idle));
		tally_add(sum, Q_TEAM_TIME, sampled((double)balance->size * parallel.sum));
	}
	if (!with_serial)
		return;
	tally_add(sum, Q_OPENMP_TIME, amount_from_os(balance->elapsed));
	tally_add(sum, Q_SERIAL_TIME, as_sampled(balance->serial));
	tally_add(sum, Q_PARALLEL_TIME, parallel);
}
