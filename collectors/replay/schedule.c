#include "collectors/replay/schedule.h"

#include <math.h>
#include <stdlib.h>

/* How many times the budget the first second may use, and the most that this may come to. */
#define BURST_WITH_SPARE_CORE 14
#define BURST_WITHOUT 4
#define BURST_CEILING 0.7
#define THREAD_SHARE_IN_BURST 0.35
/* More windows than this would add little, and a busy helper slows a thread that shares its core. */
#define SHORTEST_GAP_IN_BURST 8e-3
/* Leaves room for what is not metered: pftop's own work on the windows, and caches that a pause has cooled. */
#define AIM 0.85
/* A list this old may name threads that have gone, and means that pftop is stopped or stalled. */
#define LIST_LIFETIME 0.5
/* A thread seen for a moment must not run up a debt that outlasts its next busy spell. */
#define LEAST_SHARE 0.05
/* Of a core. A target that uses less is not worth the whole budget. */
#define SHARE_FOR_WHOLE_BUDGET 0.5
/* After the burst, a thread whose windows all agree is left alone up to so many times as long. */
#define REST_WHEN_STEADY 2.5
#define LONGEST_STEADY_REST 0.3 /* or a new phase would go unseen */
#define WIDEST_JITTER 0.3	/* or a few dear probes in a row could overrun the budget */
#define THREAD_MEMORY 10.0
#define QUIET_TO_BE_IDLE 0.5
#define SHORTEST_SPAN 1e-3
#define LONGEST_SPAN 1.0
/* Gaps differ this much by chance, and unequal weights would only add noise. A greater change is one of pace. */
#define CHANCE_RATIO_OF_GAPS 4
#define SPAN_LEARNING_RATE 0.25

void schedule_init(struct schedule *schedule, double budget_percent, bool burst, uint64_t seed)
{
	*schedule = (struct schedule){.budget = budget_percent / 100,
				      .burst_left = burst ? BURST_SECONDS : 0,
				      .random = {seed, seed >> 16, seed >> 32}};
}

void schedule_set_candidates(struct schedule *schedule, const struct replay_candidate *candidates, size_t count,
			     bool spare_core, double now)
{
	MAP_FOR_EACH (struct scheduled_thread, thread, &schedule->threads) {
		thread->user_share = 0;
		if (now > fmax(thread->last_listed + THREAD_MEMORY, thread->ready_at))
			map_remove(&schedule->threads, thread);
	}
	schedule->burst_left -= fmin(1, schedule->total_share / SHARE_FOR_WHOLE_BUDGET) *
				fmin(now - schedule->listed_at, LIST_LIFETIME);
	schedule->total_share = 0;
	for (size_t i = 0; i < count; i++) {
		const struct thread_id *id = &candidates[i].thread;
		struct scheduled_thread *thread = map_obtain(&schedule->threads, id, sizeof(*id), sizeof(*thread));

		if (!thread->id.tid)
			*thread = (struct scheduled_thread){.id = *id, .first_listed = now, .last_verified = now};
		thread->user_share = fmin(candidates[i].user_share, 1);
		thread->last_listed = now;
		schedule->total_share += thread->user_share;
	}
	schedule->spare_core = spare_core;
	schedule->listed_at = now;
}

double schedule_next_time(const struct schedule *schedule, double now)
{
	double earliest = INFINITY;

	MAP_FOR_EACH (const struct scheduled_thread, thread, &schedule->threads)
		if (thread->user_share > 0)
			earliest = fmin(earliest, thread->ready_at);
	earliest = fmax(fmax(earliest, schedule->ready_at), now);
	return earliest > schedule->listed_at + LIST_LIFETIME || schedule->budget <= 0 ? INFINITY : earliest;
}

struct scheduled_thread *schedule_pick(struct schedule *schedule, double now)
{
	struct scheduled_thread *chosen = NULL;
	double seen = 0;

	if (schedule_next_time(schedule, now) > now)
		return NULL;
	MAP_FOR_EACH (struct scheduled_thread, thread, &schedule->threads) {
		if (thread->user_share <= 0 || thread->ready_at > now)
			continue;
		seen += thread->user_share;
		if (erand48(schedule->random) * seen < thread->user_share)
			chosen = thread;
	}
	return chosen;
}

bool schedule_runs_alone(const struct schedule *schedule, struct thread_id id)
{
	MAP_FOR_EACH (const struct scheduled_thread, other, &schedule->threads)
		if (other->id.pid == id.pid && other->id.tid != id.tid &&
		    schedule->listed_at < other->last_listed + QUIET_TO_BE_IDLE)
			return false;
	return true;
}

static double burst_factor(const struct schedule *schedule, double now)
{
	if (now >= schedule->listed_at + schedule->burst_left)
		return 1;
	return fmax(1, fmin(schedule->spare_core ? BURST_WITH_SPARE_CORE : BURST_WITHOUT,
			    BURST_CEILING / schedule->budget));
}

/* Random gaps keep the probes from falling into step with a program's own period. `chance` is from 0 to 1. */
static double jittered(double gap, double chance)
{
	return gap + (chance - 0.5) * fmin(gap, WIDEST_JITTER);
}

void schedule_charge(struct schedule *schedule, struct scheduled_thread *thread, struct probe_cost cost, double began)
{
	double chance = erand48(schedule->random), burst = burst_factor(schedule, began);
	double helper_rate = AIM * schedule->budget * burst;
	bool eager = schedule->spare_core && burst > 1;
	double thread_rate = helper_rate * (eager ? THREAD_SHARE_IN_BURST : THREAD_SHARE_OF_BUDGET);
	double taken = cost.thread_seconds + (schedule->spare_core ? 0 : cost.helper_seconds);
	double busy = fmax(schedule->total_share, LEAST_SHARE);
	double wait = cost.helper_seconds / (helper_rate * fmin(1, busy / SHARE_FOR_WHOLE_BUDGET));

	if (!schedule->spare_core)
		wait = fmax(wait, taken / (thread_rate * busy));
	schedule->ready_at = fmax(schedule->ready_at, began) + jittered(wait, chance);
	if (!thread)
		return;
	double rest = taken / (thread_rate * fmax(thread->user_share, LEAST_SHARE));
	if (eager)
		rest = fmax(rest, fmin(SHORTEST_GAP_IN_BURST, rest * burst));
	else if (burst == 1)
		rest = fmax(rest, fmin(LONGEST_STEADY_REST, rest * (1 + cost.steadiness * (REST_WHEN_STEADY - 1))));
	thread->ready_at = began + fmax(cost.rest, jittered(rest, chance));
}

double schedule_note_window(struct scheduled_thread *thread, double now)
{
	double gap = fmax(SHORTEST_SPAN, fmin(now - thread->last_verified, LONGEST_SPAN));
	bool by_chance = gap < CHANCE_RATIO_OF_GAPS * thread->span && thread->span < CHANCE_RATIO_OF_GAPS * gap;

	thread->last_verified = now;
	thread->span += (by_chance ? SPAN_LEARNING_RATE : 1) * (gap - thread->span);
	return thread->span;
}
