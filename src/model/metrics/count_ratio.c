#include "model/metrics/count_ratio.h"

#include <math.h>

struct operands {
	const struct tally *row;
	const struct ratio_term *terms;
	struct quantity_reading readings[RATIO_TERM_LIMIT];
	size_t count;
	bool share_a_speed; /* every one of them */
};

static double chance_error(const struct operands *operands, const double *weights)
{
	double variance = 0;

	for (size_t i = 0; i < operands->count; i++)
		for (size_t j = 0; j < operands->count; j++)
			variance += weights[i] * operands->readings[i].deviation * weights[j] *
				    operands->readings[j].deviation *
				    tally_correlation(operands->row, operands->terms[i].quantity,
						      operands->terms[j].quantity);
	return Z_95 * sqrt(fmax(0, variance));
}

/* Counts from one speed are wrong together. Others may be so on each side of a ratio, but not across it. */
static double systematic_error(const struct operands *operands, const double *weights)
{
	double bias_bound = 0, extrapolation = 0, raising = 0, lowering = 0, unmet = 0;

	for (size_t i = 0; i < operands->count; i++) {
		const struct quantity_reading *reading = &operands->readings[i];

		unmet += weights[i] * reading->unmet;
		if (reading->from_speed) {
			bias_bound += weights[i] * reading->bias_bound;
			extrapolation += weights[i] * reading->extrapolation;
		} else {
			*(weights[i] > 0 ? &raising : &lowering) +=
				weights[i] * hypot(reading->bias_bound, reading->extrapolation);
		}
	}
	return hypot(hypot(bias_bound, hypot(extrapolation, unmet)), hypot(raising, lowering));
}

/* Without what it has in common with the numerator. */
static double error_of_denominator(const struct operands *operands)
{
	double weights[RATIO_TERM_LIMIT] = {0};

	for (size_t i = 0; i < operands->count; i++)
		weights[i] = operands->terms[i].below;
	return hypot(chance_error(operands, weights),
		     operands->share_a_speed ? 0 : systematic_error(operands, weights));
}

static double error_of_ratio(const struct operands *operands, double ratio, double denominator)
{
	double slopes[RATIO_TERM_LIMIT] = {0};

	for (size_t i = 0; i < operands->count; i++)
		slopes[i] = (operands->terms[i].above - ratio * operands->terms[i].below) / denominator;
	return hypot(chance_error(operands, slopes), systematic_error(operands, slopes));
}

static struct operands read_operands(struct metric_input in, const struct ratio_term *terms)
{
	struct operands operands = {.row = in.row, .terms = terms, .share_a_speed = true};

	for (size_t i = 0; i < RATIO_TERM_LIMIT && (terms[i].above || terms[i].below); i++) {
		struct quantity_reading reading = input_reading(in, terms[i].quantity);

		operands.readings[operands.count++] = reading;
		operands.share_a_speed &= reading.from_speed || !value_known(reading.value);
	}
	return operands;
}

struct value count_ratio_of_sums(struct metric_input in, struct ratio ratio)
{
	struct operands operands = read_operands(in, ratio.terms);
	struct value result = {0};
	double numerator = 0, denominator = 0;

	for (size_t i = 0; i < operands.count; i++) {
		struct value value =
			operands.share_a_speed ? operands.readings[i].value : reading_alone(operands.readings[i]);

		if (!value_known(value))
			return value;
		numerator += ratio.terms[i].above * value.number;
		denominator += ratio.terms[i].below * value.number;
		result.source = source_weaker(result.source, value.source);
	}
	if (denominator <= 0 || !isfinite(numerator / denominator))
		return value_missing(ratio.reason_if_zero);
	result.number = numerator / denominator;
	result.error = error_of_ratio(&operands, result.number, denominator);
	/* Its interval would have no upper end, unless the numerator moves with the denominator. */
	if (!ratio.is_share && result.error >= result.number &&
	    (error_of_denominator(&operands) >= denominator || operands.readings[0].unmet > numerator))
		return value_missing("too little evidence");
	return result;
}

struct value count_ratio(struct metric_input in, enum quantity above, enum quantity below, const char *reason_if_zero)
{
	return count_ratio_of_sums(in, (struct ratio){{{above, .above = 1}, {below, .below = 1}}, reason_if_zero});
}
