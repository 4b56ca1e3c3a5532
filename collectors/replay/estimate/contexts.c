#include "collectors/replay/estimate/contexts.h"

#include "collectors/replay/estimate/booking.h"

#include <stdlib.h>

/* A copy of each part in the context, linked as the function's own are. NULL if there is none. */
static struct kept_part *parts_in(const struct known_function *function, uint64_t context)
{
	ARRAY(struct kept_part) parts = {0};

	for (const struct kept_part *part = function->parts; part; part = part->next)
		if (context && part->stretch->stretch.context == context && part->share > 0)
			*ARRAY_PUSH(parts) = *part;
	ARRAY_FOR_EACH (part, parts)
		part->next = part + 1 < parts.items + parts.count ? part + 1 : NULL;
	return parts.items;
}

static struct tally tally_of(const struct estimator *estimator, const struct stretch *stretch,
			     const struct settlement *settlement)
{
	const struct booking booking = {profile_create(), estimator->sample_period, stretch->clock_hz};
	struct tally tally = {0};

	book_cycles(&booking, &(struct sampled){stretch->thread, settlement->symbol, .seconds = 1}, 1);
	book_thread(&booking, stretch->thread, settlement, 1, &settlement->rate);
	tally_merge(&tally, &((const struct function *)map_first(&booking.interval->functions))->tally,
		    MERGE_IN_SEQUENCE);
	profile_destroy(booking.interval);
	return tally;
}

struct context_rates estimator_rates_in_context(struct estimator *estimator, const struct symbol *symbol,
						uint64_t context, double share)
{
	const struct known_function *whole = evidence_usable(&estimator->evidence, symbol);

	if (!whole || !whole->parts)
		return (struct context_rates){0};
	AUTO_FREE struct kept_part *own = parts_in(whole, context);
	struct known_function function = *whole;
	struct rate_pool pool = {.now = estimator->reported_at};

	function.parts = own ?: whole->parts;
	const struct stretch *stretch = &function.parts->stretch->stretch;
	/* As in a revision, none is fresher than another; and the caller may have all of the function's stalls. */
	const struct settlement settlement = {symbol, 1,
					      fmin(1, epoch_stalled_share(&estimator->epoch, symbol) / share),
					      rate_in_thread(&pool, &function, stretch->thread, INFINITY)};
	map_clear(&pool.means);
	return (struct context_rates){tally_of(estimator, stretch, &settlement), own, !settlement.rate.guessed,
				      settlement.rate.fills_stretches};
}
