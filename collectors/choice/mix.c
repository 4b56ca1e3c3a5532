#include "collectors/choice/mix.h"

#include "model/loops.h"

#include <math.h>

/* One row, with its instructions by each source. */
struct rescaling {
	const struct tally *replayed;
	struct amount guessed, counted; /* over the same time */
	double factors[QUANTITY_COUNT];
};

/* The sums over the parts of a row, such as a thread's functions. */
struct parts {
	double before[QUANTITY_COUNT], after[QUANTITY_COUNT];
};

static void keep(struct map *mixes, const struct tally *row)
{
	if (tally_sum(row, Q_INSTRUCTIONS) > 0)
		tally_merge(map_obtain(mixes, &row, sizeof(row), sizeof(*row)), row, MERGE_IN_SEQUENCE);
}

struct map mixes_keep(const struct profile *interval)
{
	struct map mixes = {0};

	keep(&mixes, &interval->total);
	MAP_FOR_EACH (const struct function, function, &interval->functions)
		keep(&mixes, &function->tally);
	MAP_FOR_EACH (const struct loop, loop, &interval->loops)
		keep(&mixes, &loop->tally);
	MAP_FOR_EACH (const struct thread, thread, &interval->threads) {
		keep(&mixes, &thread->tally);
		MAP_FOR_EACH (const struct cell, cell, &thread->cells)
			keep(&mixes, &cell->tally);
	}
	return mixes;
}

static double covariance(const struct tally *row, enum quantity a, enum quantity b)
{
	const struct amount *first = tally_find(row, a), *second = tally_find(row, b);

	return first && second ? tally_correlation(row, a, b) * sqrt(fmax(0, first->variance * second->variance)) : 0;
}

static double per_instruction(const struct rescaling *row, enum quantity quantity)
{
	return tally_sum(row->replayed, quantity) / row->guessed.sum;
}

/* The chance error of replay's instructions is taken out of both, and that of the counted ones put in. */
static double new_covariance(const struct rescaling *row, enum quantity a, enum quantity b)
{
	double each_a = per_instruction(row, a), each_b = per_instruction(row, b);
	double of_mix = covariance(row->replayed, a, b) - each_b * covariance(row->replayed, a, Q_INSTRUCTIONS) -
			each_a * covariance(row->replayed, b, Q_INSTRUCTIONS) + each_a * each_b * row->guessed.variance;

	return row->factors[a] * row->factors[b] * of_mix + each_a * each_b * row->counted.variance;
}

static struct amount rescaled(const struct rescaling *row, enum quantity quantity, quantity_set quantities)
{
	struct amount amount = *tally_find(row->replayed, quantity);
	enum quantity partner = quantity_partner(quantity);
	double each = per_instruction(row, quantity);
	bool has_partner = partner == Q_INSTRUCTIONS || (quantities & QUANTITY_BIT(partner));

	amount.sum *= row->factors[quantity];
	amount.variance = fmax(0, new_covariance(row, quantity, quantity));
	amount.covariance = has_partner ? new_covariance(row, quantity, partner) : 0;
	amount.bias_bound = row->factors[quantity] * fabs(amount.bias_bound - each * row->guessed.bias_bound) +
			    each * row->counted.bias_bound;
	return amount;
}

static struct amount part_of(struct amount amount, double share)
{
	return (struct amount){.sum = amount.sum * share,
			       .variance = amount.variance * share * share,
			       .bias_bound = amount.bias_bound * share};
}

/* Replay may have misjudged the speed of each part differently, so their sums say more than the row's own ratio. */
static void choose_factors(struct rescaling *row, const struct parts *parts)
{
	bool parts_counted = parts && parts->after[Q_INSTRUCTIONS] > 0;

	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		row->factors[quantity] = parts_counted && parts->before[quantity] > 0
						 ? parts->after[quantity] / parts->before[quantity]
						 : row->counted.sum / row->guessed.sum;
}

/* `parts` are those of the row, and `whole` gathers it with its like. Either may be NULL. */
static void rescale(const struct map *mixes, struct tally *tally, quantity_set quantities, const struct parts *parts,
		    struct parts *whole)
{
	const struct tally *replayed = map_find(mixes, &tally, sizeof(tally));
	const struct amount *counted = tally_find(tally, Q_INSTRUCTIONS);

	if (!replayed || !counted || counted->covered <= 0)
		return;
	struct rescaling row = {replayed, *tally_find(replayed, Q_INSTRUCTIONS)};
	row.counted = part_of(*counted, row.guessed.covered / counted->covered);
	choose_factors(&row, parts);

	quantities &= replayed->present;
	tally_remove(tally, quantities);
	for (quantity_set left = quantities; left; left &= left - 1)
		tally_add(tally, quantity_set_first(left), rescaled(&row, quantity_set_first(left), quantities));
	for (enum quantity quantity = 0; whole && quantity < QUANTITY_COUNT; quantity++) {
		whole->before[quantity] += tally_sum(replayed, quantity);
		whole->after[quantity] += tally_sum(replayed, quantity) * row.factors[quantity];
	}
}

void mixes_rescale(struct map *mixes, struct profile *interval, quantity_set quantities)
{
	struct parts functions = {0};

	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		if (!quantity_info(quantity)->follows_speed)
			quantities &= ~QUANTITY_BIT(quantity);
	MAP_FOR_EACH (struct function, function, &interval->functions)
		rescale(mixes, &function->tally, quantities, NULL, &functions);
	rescale(mixes, &interval->total, quantities, &functions, NULL);
	MAP_FOR_EACH (struct loop, loop, &interval->loops)
		rescale(mixes, &loop->tally, quantities, NULL, NULL);
	MAP_FOR_EACH (struct thread, thread, &interval->threads) {
		struct parts cells = {0};

		MAP_FOR_EACH (struct cell, cell, &thread->cells)
			rescale(mixes, &cell->tally, quantities, NULL, &cells);
		rescale(mixes, &thread->tally, quantities, &cells, NULL);
	}
	MAP_FOR_EACH (struct tally, replayed, mixes)
		tally_deinit(replayed);
	map_clear(mixes);
}
