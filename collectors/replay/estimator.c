#include "collectors/replay/estimator.h"

#include "collectors/replay/booking.h"

#include <math.h>
#include <stdlib.h>

#define HOLDING_TIME 10.0
#define OWN_WINDOWS_AGE 8.0
#define IDLE_SITE_LIMIT 1024
#define BORROWED_WEIGHT 0.02

/* Relative doubts. Besides the stops' own cost, a window starts with cooler caches than the thread usually has. */
#define LEAST_DOUBT 0.04
#define FAILURE_DOUBT 0.15 /* if nearly all of a thread's windows failed */
#define MISS_DOUBT 0.12	   /* if all of its time went on misses, which are what a pause disturbs */
#define BORROWED_DOUBT 0.08
#define DOUBT_PER_SECOND_OF_AGE 0.005
#define AGE_DOUBT_LIMIT 0.2

struct held_time {
	const struct symbol *symbol;
	double seconds, stalled, last_sampled;
};

struct ledger {
	struct thread_id thread;
	struct map held; /* struct held_time, by symbol */
	struct window_use use;
	double last_sampled;
};

/* One call of estimator_report(). */
struct round {
	struct estimator *estimator;
	struct booking booking;
	double now;
	struct blend own, shared;
	double seconds[EVIDENCE_WINDOWS]; /* that each window stands for, over all threads */
};

void estimator_init(struct estimator *estimator, const struct replay_options *options)
{
	*estimator = (struct estimator){.sample_period = 1 / options->sample_frequency};
}

static void close_ledger(struct estimator *estimator, struct ledger *ledger)
{
	map_clear(&ledger->held);
	map_remove(&estimator->ledgers, ledger);
}

void estimator_deinit(struct estimator *estimator)
{
	MAP_FOR_EACH (struct ledger, ledger, &estimator->ledgers)
		close_ledger(estimator, ledger);
	evidence_deinit(&estimator->evidence);
	map_clear(&estimator->idle_sites);
}

void estimator_mark_idle(struct estimator *estimator, pid_t pid, uint64_t address)
{
	const uint64_t key[] = {pid, address};

	map_obtain(&estimator->idle_sites, key, sizeof(key), 1);
	if (map_count(&estimator->idle_sites) > IDLE_SITE_LIMIT)
		map_remove(&estimator->idle_sites, map_first(&estimator->idle_sites));
}

static bool is_idle(const struct estimator *estimator, const struct sampled_time *time)
{
	const uint64_t key[] = {time->thread.pid, time->address};

	return map_find(&estimator->idle_sites, key, sizeof(key)) ||
	       (time->spinning && estimator->evidence.newest && !evidence_function(&estimator->evidence, time->symbol));
}

static void hold(struct round *round, const struct sampled_time *time)
{
	struct estimator *estimator = round->estimator;
	struct ledger *ledger = map_obtain(&estimator->ledgers, &time->thread, sizeof(time->thread), sizeof(*ledger));
	struct held_time *held = map_obtain(&ledger->held, &time->symbol, sizeof(time->symbol), sizeof(*held));

	ledger->thread = time->thread;
	ledger->last_sampled = held->last_sampled = round->now;
	held->symbol = time->symbol;
	held->seconds += time->seconds;
	/* Time that is settled later was sampled before its function's sites were known. */
	if (!evidence_function(&estimator->evidence, time->symbol) ||
	    evidence_is_stall_site(&estimator->evidence, time->thread.pid, time->address))
		held->stalled += time->seconds;
}

/* Returns what the window had stood for before. */
static double use_window(struct window_use *use, const struct evidence *evidence, uint64_t serial, double seconds)
{
	for (use->up_to = fmax(use->up_to, evidence->oldest - 1); use->up_to < evidence->newest;)
		use->seconds[++use->up_to % EVIDENCE_WINDOWS] = 0;

	double earlier = use->seconds[serial % EVIDENCE_WINDOWS];
	use->seconds[serial % EVIDENCE_WINDOWS] += seconds;
	return earlier;
}

static bool is_of_thread(const struct kept_window *window, struct thread_id thread)
{
	return window->attempt.thread.tid == thread.tid && window->attempt.thread.generation == thread.generation;
}

static double miss_share(const struct kept_window *window)
{
	double cycles = 0;

	ARRAY_FOR_EACH (part, window->parts)
		cycles += part->rates[M_L1D_STALL];
	return cycles / window->attempt.clock_hz;
}

static void offer_window(struct round *round, const struct ledger *ledger, const struct kept_window *window,
			 bool *offered)
{
	if (!window || offered[window->serial % EVIDENCE_WINDOWS])
		return;
	offered[window->serial % EVIDENCE_WINDOWS] = true;

	bool own = is_of_thread(window, ledger->thread);
	double timing = window->attempt.seconds_doubt / window->attempt.seconds + MISS_DOUBT * miss_share(window);
	double age = fmin(AGE_DOUBT_LIMIT, DOUBT_PER_SECOND_OF_AGE * (round->now - window->attempt.time));
	double doubt = hypot(hypot(LEAST_DOUBT, timing), hypot(FAILURE_DOUBT * window->failure_share, age));

	blend_add_window(&round->own,
			 (struct blended_window){.window = window,
						 .seconds = window_relevance(window, round->estimator->reported_at) *
							    (own ? 1 : BORROWED_WEIGHT),
						 .doubt = hypot(doubt, own ? 0 : BORROWED_DOUBT)});
}

/* The thread's own recent windows, and the latest of any thread for each function that it has time in. */
static void gather_windows(struct round *round, const struct ledger *ledger)
{
	struct evidence *evidence = &round->estimator->evidence;
	bool offered[EVIDENCE_WINDOWS] = {0};

	blend_clear(&round->own);
	for (const struct kept_window *window = evidence->windows; window < evidence->windows + EVIDENCE_WINDOWS;
	     window++)
		if (window->serial && is_of_thread(window, ledger->thread) &&
		    round->now - window->attempt.time < OWN_WINDOWS_AGE)
			offer_window(round, ledger, window, offered);
	MAP_FOR_EACH (const struct held_time, held, &ledger->held) {
		const struct known_function *known = evidence_function(evidence, held->symbol);
		bool sites_known = false;

		if (!known)
			continue;
		for (size_t i = 0; i < WINDOWS_PER_FUNCTION; i++) {
			const struct kept_window *window = evidence_window(evidence, known->latest[i]);

			offer_window(round, ledger, window, offered);
			sites_known |= window && window->attempt.thread.pid == ledger->thread.pid;
		}
		struct blended_function *function = blend_function(&round->own, known);
		function->sampled = held->seconds;
		function->stalled = sites_known ? held->stalled : held->seconds;
	}
}

static void release_held_time(struct round *round, struct ledger *ledger)
{
	ARRAY_FOR_EACH (function, round->own.functions) {
		if (function->covered <= 0)
			continue;
		struct held_time *held = map_find(&ledger->held, &function->function->symbol, sizeof(held->symbol));

		blend_function(&round->shared, function->function)->covered += function->covered;
		held->stalled *= 1 - function->covered / held->seconds;
		held->seconds -= function->covered;
	}
	MAP_FOR_EACH (struct held_time, held, &ledger->held)
		if (held->seconds <= 0 || round->now > held->last_sampled + HOLDING_TIME)
			map_remove(&ledger->held, held);
}

static void settle(struct round *round, struct ledger *ledger)
{
	struct estimator *estimator = round->estimator;

	gather_windows(round, ledger);
	blend_match_samples(&round->own, estimator->sample_period);
	ARRAY_FOR_EACH (window, round->own.windows) {
		uint64_t serial = window->window->serial;

		window->earlier = use_window(&ledger->use, &estimator->evidence, serial, window->seconds);
		round->seconds[serial % EVIDENCE_WINDOWS] += window->seconds;
	}
	blend_sum(&round->own);
	blend_make_up_shortfalls(&round->own, estimator->sample_period);
	book_thread(&round->booking, profile_thread(round->booking.interval, ledger->thread), &round->own);
	release_held_time(round, ledger);
}

static void settle_shared_scatter(struct round *round)
{
	struct estimator *estimator = round->estimator;

	for (size_t slot = 0; slot < EVIDENCE_WINDOWS; slot++) {
		const struct kept_window *window = &estimator->evidence.windows[slot];
		double seconds = round->seconds[slot];

		if (seconds <= 0)
			continue;
		double earlier = use_window(&estimator->use, &estimator->evidence, window->serial, seconds);
		blend_add_window(&round->shared,
				 (struct blended_window){.window = window, .seconds = seconds, .earlier = earlier});
	}
	blend_sum(&round->shared);
	book_shared_scatter(&round->booking, &round->shared);
}

void estimator_report(struct estimator *estimator, const struct sampled_time *times, size_t count, double now,
		      struct profile *interval)
{
	const struct kept_window *newest = evidence_window(&estimator->evidence, estimator->evidence.newest);
	struct round round = {.estimator = estimator,
			      .booking = {interval, estimator->sample_period, newest ? newest->attempt.clock_hz : 0},
			      .now = now};

	evidence_share_out_time(&estimator->evidence, times, count, estimator->sample_period, estimator->reported_at);
	for (size_t i = 0; i < count; i++) {
		if (is_idle(estimator, &times[i]))
			book_idle(&round.booking, &times[i]);
		else
			hold(&round, &times[i]);
		if (newest)
			book_cycles(&round.booking, &times[i]);
	}
	MAP_FOR_EACH (struct ledger, ledger, &estimator->ledgers) {
		const struct thread *thread = profile_find_thread(interval, ledger->thread);

		if (thread && newest && map_count(&ledger->held))
			settle(&round, ledger);
		if ((thread && thread->ended) || now > ledger->last_sampled + HOLDING_TIME)
			close_ledger(estimator, ledger);
	}
	settle_shared_scatter(&round);
	book_miss_sites(&round.booking, &estimator->evidence, times, count);
	estimator->reported_at = now;
	blend_deinit(&round.own);
	blend_deinit(&round.shared);
}
