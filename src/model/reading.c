/* From the amounts in a row to a value with its error, or to the reason why there is none. */
#include "model/profile.h"

#include <limits.h>
#include <math.h>

/* Shares of a row's user time over which a scaled quantity must have been measured. */
#define COVERAGE_TO_SHOW 0.2
#define COVERAGE_TO_TRUST 0.9
/* A guess has its whole size for a bound, and revisions round the two differently. */
#define ROUNDING 1e-6
#define NOTABLE_VECTOR_SHARE 0.05
#define NOTABLE_FLOAT_SHARE 0.01
/* How far the unmeasured part is allowed to differ from the measured one, in the stated error. */
#define EXTRAPOLATION_BIAS_BOUND 0.5

static const char *reason_for_absence(const struct profile *profile, const struct tally *row, enum quantity quantity)
{
	const struct quantity_info *info = quantity_info(quantity);

	if (row != &profile->total && info->whole_run_only)
		return "known only for the whole program";
	if (profile->gaps[quantity] && !tally_find(&profile->total, quantity))
		return profile->gaps[quantity];
	if (row != &profile->total && info->not_per_function)
		return "known only for threads that were read while they lived";
	if (quantity >= Q_MPI_TIME && quantity <= Q_MPI_BYTES)
		return "no MPI calls were recorded";
	if (quantity >= Q_OPENMP_TIME && quantity <= Q_OPENMP_LOCK_TIME)
		return tally_find(&profile->total, Q_OPENMP_TIME) ? "does not apply to this row" : "no OpenMP was seen";
	if (quantity == Q_COUNTED_CALLS || quantity == Q_WALL_TIME)
		return "not instrumented with libftrace";
	const struct amount *in_total = tally_find(&profile->total, quantity);
	if (in_total && in_total->source == SOURCE_EXACT)
		return "the exact run has no count for this row";
	if (info->accumulation == ACCUMULATE_SCALED && tally_sum(row, Q_USER_TIME) <= 0)
		return "no user time";
	return "too little evidence";
}

/*
 * A counter's zeros are kept, since they are true if it advances later. Until it does, it may be dead. The kernel's
 * count of thermal throttling likewise stands still until an episode ends.
 */
static bool never_advanced(const struct profile *profile, enum quantity quantity)
{
	const struct amount *total = profile->gaps[quantity] ? tally_find(&profile->total, quantity) : NULL;

	return total && total->sum == 0 && (total->source == SOURCE_COUNTED || quantity == Q_THERMAL_THROTTLE_TIME);
}

static bool is_of_vectors(enum quantity quantity)
{
	return quantity == Q_VECTOR_INSTRUCTIONS || quantity == Q_VECTOR_ELEMENTS ||
	       quantity == Q_VECTOR_LOAD_ELEMENTS || quantity == Q_FMA_ELEMENTS || quantity == Q_FLOPS;
}

/* A zero from the measured part of a row must not be scaled up over samples that show vector code. */
static bool missed_vector_code(const struct tally *row, enum quantity quantity)
{
	return is_of_vectors(quantity) && tally_sum(row, quantity) == 0 && tally_sum(row, Q_VECTOR_INSTRUCTIONS) == 0 &&
	       tally_sum(row, Q_VECTOR_TIME) > NOTABLE_VECTOR_SHARE * tally_sum(row, Q_USER_TIME);
}

/* Nor over time that nothing has seen, such as that of brief threads which do all the arithmetic. */
static bool may_have_missed_arithmetic(const struct tally *row, enum quantity quantity, double coverage)
{
	const struct amount *sampled = tally_find(row, Q_VECTOR_TIME);
	double seen = sampled ? fmax(coverage, sampled->covered / tally_sum(row, Q_USER_TIME)) : 1;

	return is_of_vectors(quantity) && seen < 1 - NOTABLE_VECTOR_SHARE &&
	       fmax(tally_sum(row, Q_FLOPS), tally_sum(row, quantity)) <
		       NOTABLE_FLOAT_SHARE * tally_sum(row, Q_INSTRUCTIONS);
}

static bool missed_scalar_arithmetic(const struct tally *row, enum quantity quantity)
{
	return quantity == Q_FLOPS && tally_sum(row, quantity) == 0 &&
	       tally_sum(row, Q_SCALAR_FLOAT_TIME) > NOTABLE_FLOAT_SHARE * tally_sum(row, Q_USER_TIME);
}

static const char *reason_to_withhold(const struct tally *row, enum quantity quantity, double coverage)
{
	if (coverage < COVERAGE_TO_SHOW)
		return "too little evidence: measured over less than a fifth of the user time";
	if (coverage < COVERAGE_TO_TRUST && missed_vector_code(row, quantity))
		return "too little evidence: its vector code was not measured";
	if (coverage < COVERAGE_TO_TRUST && missed_scalar_arithmetic(row, quantity))
		return "too little evidence: its floating-point code was not measured";
	if (may_have_missed_arithmetic(row, quantity, coverage))
		return "too little evidence: its unsampled time may hold all of its arithmetic";
	return NULL;
}

/*
 * A vector of bytes has so many elements that a moment of memcmp() can outweigh the rest of a scalar program. So if
 * most vector samples are in functions with no counts, those may have run at the mean speed, on bytes.
 */
static double unmet_elements(const struct profile *profile, const struct tally *row)
{
	double seconds = 0, bit_seconds = 0;

	if (row != &profile->total)
		return 0;
	MAP_FOR_EACH (const struct function, function, &profile->functions)
		if (!tally_find(&function->tally, Q_VECTOR_ELEMENTS)) {
			seconds += tally_sum(&function->tally, Q_VECTOR_TIME);
			bit_seconds += tally_sum(&function->tally, Q_VECTOR_BIT_TIME);
		}
	return seconds > tally_sum(row, Q_VECTOR_TIME) / 2
		       ? bit_seconds / CHAR_BIT * tally_sum(row, Q_INSTRUCTIONS) / tally_sum(row, Q_USER_TIME)
		       : 0;
}

/* A guessed speed puts its whole count into the bound. A row that is mostly such guesses is no measurement either. */
static bool rests_on_guessed_speeds(const struct tally *row, const struct amount *amount)
{
	const struct amount *timed = tally_find(row, Q_REPLAYED_TIME);
	bool is_seldom_timed = timed && timed->sum < COVERAGE_TO_SHOW * tally_sum(row, Q_USER_TIME);

	return amount->sum > 0 && amount->bias_bound >= (is_seldom_timed ? 0.5 : 1 - ROUNDING) * amount->sum;
}

struct quantity_reading profile_reading(const struct profile *profile, const struct tally *row, enum quantity quantity)
{
	const struct quantity_info *info = quantity_info(quantity);
	const struct amount *amount = tally_find(row, quantity);

	if (!amount)
		return (struct quantity_reading){value_missing(reason_for_absence(profile, row, quantity))};
	if (never_advanced(profile, quantity))
		return (struct quantity_reading){value_missing(profile->gaps[quantity])};
	double user_time = tally_sum(row, Q_USER_TIME);
	double coverage = info->accumulation == ACCUMULATE_SCALED && user_time > 0 ? amount->covered / user_time : 1;
	const char *reason = reason_to_withhold(row, quantity, coverage);
	if (reason)
		return (struct quantity_reading){value_missing(reason)};

	/* One interval's sum can be below zero, where it corrects an earlier one. */
	double number = fmax(amount->sum, 0) / coverage;
	/* Counters that take turns miss a bit of everything, but replay misses whole functions. */
	bool may_be_all_stall = info->can_fill_time && amount->source == SOURCE_ESTIMATED;
	double leeway = fmax(number * EXTRAPOLATION_BIAS_BOUND, may_be_all_stall ? user_time - number : 0);
	struct quantity_reading reading = {
		.value = {.number = number, .source = coverage < COVERAGE_TO_TRUST ? SOURCE_ESTIMATED : amount->source},
		.deviation = sqrt(fmax(amount->variance, 0)) / coverage,
		.bias_bound = fabs(amount->bias_bound) / coverage,
		.extrapolation = leeway * fmax(0, 1 - coverage),
		.from_speed = info->follows_speed && amount->source == SOURCE_ESTIMATED};

	reading.unmet = quantity == Q_VECTOR_ELEMENTS && reading.from_speed ? unmet_elements(profile, row) : 0;
	reading.value.error =
		hypot(hypot(Z_95 * reading.deviation, reading.bias_bound), hypot(reading.extrapolation, reading.unmet));
	reading.untimed = reading.from_speed && rests_on_guessed_speeds(row, amount);
	return reading;
}

struct value reading_alone(struct quantity_reading reading)
{
	return reading.untimed ? value_missing("too little evidence: its speed was not measured") : reading.value;
}

struct value profile_value(const struct profile *profile, const struct tally *row, enum quantity quantity)
{
	return reading_alone(profile_reading(profile, row, quantity));
}
