#include "report/diff/change.h"

#include <math.h>

/* A relative error below this is a clock's resolution, and runs differ by more. */
#define NEGLIGIBLE_ERROR 0.0005
#define MOST_DEVIATIONS 6

struct measure measure_of(enum metric_id id)
{
	return (struct measure){metric_info(id)->key, metric_info(id)->unit, {id, id}};
}

struct pair pair_of_totals(const struct profile *const profiles[SIDE_COUNT])
{
	return (struct pair){{profiles[OLD], profiles[NEW]}, {&profiles[OLD]->total, &profiles[NEW]->total}};
}

static struct value value_on(enum side side, const struct measure *measure, const struct pair *pair)
{
	if (measure->ids[side] == NOT_COUNTED)
		return value_missing("the event was not counted");
	if (!pair->rows[side])
		return value_missing("it was not seen");
	return metric_value(measure->ids[side], pair->profiles[side], pair->rows[side]);
}

/*
 * The error of a mean takes in the spread of its runs. A single run that is compared with one may be off by that whole
 * spread. The error of an estimate is mostly systematic, and so says nothing about the other run.
 */
static double error_on(enum side side, const struct change *change, const struct pair *pair)
{
	struct value own = change->values[side], other = change->values[!side];
	int other_runs = pair->profiles[!side]->run.mean_of;

	if (pair->profiles[side]->run.mean_of > 1 || other_runs < 2 || other.source == SOURCE_ESTIMATED)
		return own.error;
	return fmax(own.error, other.error * sqrt(other_runs));
}

/* By how much a 95% interval must grow to leave only that share of its 5% outside. */
static double widening(double risk_share)
{
	double risk = risk_share * erfc(Z_95 / M_SQRT2), low = Z_95, high = MOST_DEVIATIONS;

	while (high - low > 1e-4) {
		double middle = (low + high) / 2;

		*(erfc(middle / M_SQRT2) > risk ? &low : &high) = middle;
	}
	return low / Z_95;
}

/* The errors of a single run leave out how much runs vary, which on a shared machine is often more. */
static enum judgement judge(const struct change *change, const struct pair *pair)
{
	bool repeated = pair->profiles[OLD]->run.mean_of > 1 || pair->profiles[NEW]->run.mean_of > 1;
	bool exact = change->values[OLD].source == SOURCE_EXACT && change->values[NEW].source == SOURCE_EXACT;

	if (change->difference == 0)
		return CHANGE_NONE;
	if (fabs(change->difference) <= change->error)
		return CHANGE_NOISE;
	return repeated || exact ? CHANGE_REAL : CHANGE_UNTESTED;
}

static bool may_be_missed(const struct change *change, const struct pair *pair, double risk_share)
{
	enum side side = pair->rows[OLD] ? OLD : NEW;

	if (pair->rows[!side] || !pair->rows[side] || change->values[side].source == SOURCE_EXACT)
		return false;
	struct value time = metric_value(METRIC_CPU_TIME, pair->profiles[side], pair->rows[side]);
	return value_known(time) && time.number < widening(risk_share) * time.error;
}

struct change change_of(const struct measure *measure, const struct pair *pair, double risk_share)
{
	struct change change = {.values = {value_on(OLD, measure, pair), value_on(NEW, measure, pair)}};

	change.may_be_missed = may_be_missed(&change, pair, risk_share);
	if (!value_known(change.values[OLD]) || !value_known(change.values[NEW]))
		return change;
	change.difference = change.values[NEW].number - change.values[OLD].number;
	change.error = widening(risk_share) * hypot(error_on(OLD, &change, pair), error_on(NEW, &change, pair));
	change.has_error = change.error > NEGLIGIBLE_ERROR * change.values[OLD].number;
	change.percent = change.difference == 0 ? 0 : 100 * change.difference / change.values[OLD].number;
	change.judgement = judge(&change, pair);
	return change;
}

double pair_share(const struct pair *pair)
{
	double share = 0;

	for (enum side side = OLD; side < SIDE_COUNT; side++)
		if (pair->rows[side] && tally_sum(pair->rows[side], Q_CPU_TIME) > 0)
			share += tally_sum(pair->rows[side], Q_CPU_TIME) /
				 tally_sum(&pair->profiles[side]->total, Q_CPU_TIME);
	return share / SIDE_COUNT;
}
