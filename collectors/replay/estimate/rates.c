#include "collectors/replay/estimate/rates.h"

#include <string.h>

/* Relative: how much stretches are taken to differ until there are enough to show it. Threads whose speeds in a
 * function are this close share their evidence. */
#define ASSUMED_SCATTER 0.2
#define ENOUGH_FOR_SCATTER 3
/* With less, windows have only brushed the function, unless it has filled more than one. */
#define LEAST_TIMED_SHARE 0.04
/* Seconds. A trace that ends sooner is too small a part of its time to stand for all of it. */
#define BRIEFEST_TRACE 1e-6

/* Weighted sums over parts. `time` is of the shares, and the arrays are of measures per second of the stretch. */
struct moments {
	double time, time_squares, stretches;
	double alone, error, guessing_error, hidden_variance; /* each times the time */
	double probed, timed, timed_stretches;
	/* Of the speed, from each part to the next. */
	double previous_time, previous_speed, pair_weights, differences;
	double sums[MEASURE_COUNT], squares[MEASURE_COUNT], with_time[MEASURE_COUNT], with_partner[MEASURE_COUNT];
};

enum measure measure_partner(enum measure measure)
{
	switch (measure) {
	case M_VECTOR_ELEMENTS:
		return M_VECTOR_INSTRUCTIONS;
	case M_FMA_ELEMENTS:
	case M_VECTOR_LOAD_ELEMENTS:
		return M_VECTOR_ELEMENTS;
	case M_VECTOR_MEMORY_ELEMENTS:
		return M_VECTOR_LOAD_ELEMENTS;
	case M_LOAD_BYTES:
	case M_STORE_BYTES:
	case M_VECTOR_MEMORY_BYTES:
		return M_FLOPS;
	case M_L1D_MISSES:
	case M_WRITEBACKS:
	case M_DTLB_MISSES:
		return M_ACCESSES;
	default:
		return M_INSTRUCTIONS;
	}
}

/* A guess is no better than the timed stretches that it comes from. */
static double guessing_error(const struct kept_part *part)
{
	const struct known_function *function = part->function;

	if (part->stretch->is_timed || !function->is_timed)
		return 0;
	return Z_95 * fmax(ASSUMED_SCATTER, function->misfit) / sqrt(function->timed_count);
}

static void add_difference(struct moments *moments, double time, double speed)
{
	double weight = time * moments->previous_time;

	moments->pair_weights += weight;
	moments->differences += weight * pow(speed - moments->previous_speed, 2) / 2;
	moments->previous_time = time;
	moments->previous_speed = speed;
}

/* One that followed the error would favour the fast stretches. */
static double weight_of(const struct kept_stretch *kept)
{
	double weight = kept->is_timed && !kept->stretch.aimed ? 1 : WEIGHT_OF_A_STOPGAP;

	return has_own_speed(&kept->stretch) && kept->is_timed ? weight
							       : weight * fmin(1, kept->seconds / BRIEFEST_TRACE);
}

static void add_part(struct moments *moments, const struct kept_part *part, double fading)
{
	const struct kept_stretch *kept = part->stretch;
	double weight = kept->stretch.span * fading * weight_of(kept), time = weight * part->share,
	       values[MEASURE_COUNT];

	moments->time += time;
	moments->time_squares += time * time;
	moments->stretches += part->share;
	moments->alone += time * part->share;
	moments->error += time * (kept->is_timed ? kept->error : part->function->timing_error);
	moments->guessing_error += time * guessing_error(part);
	moments->hidden_variance += time * kept->scatter * kept->scatter;
	moments->probed += kept->stretch.span * fading * part->share;
	moments->timed += kept->is_timed * kept->stretch.span * fading * part->share;
	moments->timed_stretches += kept->is_timed * part->share;
	for (enum measure m = 0; m < MEASURE_COUNT; m++)
		values[m] = weight * part_measure(part, m) / kept->seconds;
	if (time > 0)
		add_difference(moments, time, values[M_INSTRUCTIONS] / time);
	for (enum measure m = 0; m < MEASURE_COUNT; m++) {
		moments->sums[m] += values[m];
		moments->squares[m] += values[m] * values[m];
		moments->with_time[m] += values[m] * time;
		moments->with_partner[m] += values[m] * values[measure_partner(m)];
	}
}

/* How many stretches of equal weight would say as much. */
static double effective_count(const struct moments *moments)
{
	return moments->time > 0 ? moments->time * moments->time / moments->time_squares : 0;
}

static double mean(const struct moments *moments, enum measure m)
{
	return moments->sums[m] / moments->time;
}

static double seen_scatter(const struct moments *moments, enum measure a, enum measure b, double products)
{
	double mean_a = mean(moments, a), mean_b = mean(moments, b);

	return (products - mean_a * moments->with_time[b] - mean_b * moments->with_time[a]) / moments->time_squares +
	       mean_a * mean_b;
}

/* Probes come at fairly even intervals, so the part of the scatter that is a drift or a change of phase is no error. */
static double share_by_chance(const struct moments *moments)
{
	double seen = seen_scatter(moments, M_INSTRUCTIONS, M_INSTRUCTIONS, moments->squares[M_INSTRUCTIONS]);
	double prior = ENOUGH_FOR_SCATTER * moments->time_squares / effective_count(moments);

	return seen > 0 ? fmin(1, (moments->differences / seen + prior) / (moments->pair_weights + prior)) : 1;
}

/* The covariance of two measures' rates in one stretch. `products` is the sum of their products. */
static double scatter(const struct moments *moments, enum measure a, enum measure b, double products)
{
	double count = effective_count(moments), mean_a = mean(moments, a), mean_b = mean(moments, b);
	double seen = seen_scatter(moments, a, b, products) * share_by_chance(moments);
	/* The speed is common to all measures. The mix, which adds to each alone, is known much sooner. */
	double assumed = (1 + (a == b && a != M_INSTRUCTIONS) / (count * count)) * ASSUMED_SCATTER * ASSUMED_SCATTER;

	return fmax(a == b ? 0 : -INFINITY, seen) * count / fmax(count - 1, 0.5) +
	       (assumed / count + moments->hidden_variance / moments->time) * mean_a * mean_b;
}

static double variance_of_one(const struct moments *moments, enum measure m)
{
	return scatter(moments, m, m, moments->squares[m]);
}

static const struct moments *pooled(struct rate_pool *pool, const struct known_function *function)
{
	struct moments *moments = map_obtain(&pool->means, &function, sizeof(function), sizeof(*moments));

	if (!moments->time)
		for (const struct kept_part *part = function->parts; part; part = part->next)
			add_part(moments, part, part->stretch->fading);
	return moments;
}

static double share_error(const struct moments *moments, const struct known_function *function)
{
	return Z_95 * function->slowness_error * fmax(0, 1 - moments->alone / moments->time);
}

static bool is_brushed(const struct moments *moments)
{
	return moments->timed < LEAST_TIMED_SHARE * moments->probed && round(moments->timed_stretches) < 2;
}

double rate_reducible_error(struct rate_pool *pool, const struct known_function *function)
{
	const struct moments *all = pooled(pool, function);
	double chance = sqrt(variance_of_one(all, M_INSTRUCTIONS) / effective_count(all)) / mean(all, M_INSTRUCTIONS);

	return hypot(Z_95 * chance, share_error(all, function));
}

double rate_guessing_error(struct rate_pool *pool, const struct known_function *function)
{
	const struct moments *all = pooled(pool, function);

	return is_brushed(all) ? 1 : all->guessing_error / all->time;
}

static void add_means(struct rate *rate, const struct moments *moments, const struct known_function *function,
		      double weight)
{
	for (enum measure m = 0; m < MEASURE_COUNT; m++)
		rate->values[m] += weight * mean(moments, m);
	rate->timing_error += weight * moments->error / moments->time;
	rate->guessing_error += weight * moments->guessing_error / moments->time;
	rate->share_error += weight * share_error(moments, function);
	rate->timed += weight * moments->timed / moments->probed;
}

/* Too few to show their scatter take that of the earlier ones, in proportion to their speed. */
static void add_fresh_variances(struct rate *rate, const struct moments *fresh, const struct moments *earlier,
				double weight)
{
	const struct moments *model = effective_count(fresh) >= ENOUGH_FOR_SCATTER ? fresh : earlier;
	double scale = weight * mean(fresh, M_INSTRUCTIONS) / mean(model, M_INSTRUCTIONS);

	scale *= scale / effective_count(fresh);
	for (enum measure m = 0; m < MEASURE_COUNT; m++) {
		enum measure partner = measure_partner(m);

		rate->variances[m] = scale * variance_of_one(model, m);
		rate->covariances[m] = scale * scatter(model, m, partner, model->with_partner[m]);
	}
}

/* It stands for the time on either side of it, of which some may belong to the interval before. */
static double share_since(const struct stretch *stretch, double since)
{
	return fmin(1, 0.5 + (stretch->time - since) / stretch->span);
}

/* One whole fresh stretch is enough for an interval: over many, their errors cancel, and an old speed's would not. */
struct rate rate_in_thread(struct rate_pool *pool, const struct known_function *function, struct thread_id thread,
			   double since)
{
	const struct moments *all = pooled(pool, function);
	struct moments own = {0}, fresh = {0};

	for (const struct kept_part *part = function->parts; part; part = part->next) {
		const struct stretch *stretch = &part->stretch->stretch;

		if (memcmp(&stretch->thread, &thread, sizeof(thread)) != 0)
			continue;
		add_part(&own, part, faded(pool->now - stretch->time));
		if (stretch->time > since)
			add_part(&fresh, part, share_since(stretch, since));
	}
	bool has_own = own.time > 0 && own.stretches > 0.5;
	bool differs = has_own && fabs(mean(&own, M_INSTRUCTIONS) / mean(all, M_INSTRUCTIONS) - 1) > ASSUMED_SCATTER;
	const struct moments *earlier = differs ? &own : all;
	double freshness = fresh.time > 0 ? fmin(1, fresh.stretches) : 0;
	struct rate rate = {.guessed = !function->is_timed || is_brushed(all),
			    .is_own = has_own,
			    .fills_stretches = all->alone > all->time / 2};

	add_means(&rate, earlier, function, 1 - freshness);
	rate.timing_error += !has_own && function->is_timed && rate.fills_stretches ? ASSUMED_SCATTER : 0;
	for (enum measure m = 0; m < MEASURE_COUNT; m++)
		rate.shared_errors[m] = (1 - freshness) * sqrt(variance_of_one(earlier, m) / effective_count(earlier));
	if (freshness > 0) {
		add_means(&rate, &fresh, function, freshness);
		add_fresh_variances(&rate, &fresh, earlier, freshness);
	}
	return rate;
}
