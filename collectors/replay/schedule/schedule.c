#include "collectors/replay/schedule/schedule.h"

#include <math.h>
#include <stdlib.h>

/* Leaves room for what is not metered: the timer samples, pftop's own work, and caches that a pause has cooled. */
#define METERED_SHARE 0.7
/* Where stops stand in for timer samples. Half comes out of that room, and half from the probes. */
#define SHARE_FOR_SAMPLES 0.36
/* Each rest pays this much of what is owed, so that one costly probe leaves no long gap. */
#define INSTALMENT 0.3
/* A list this old may name threads that have gone, and means that pftop is stopped or stalled. */
#define LIST_LIFETIME 0.5
/* A thread seen for a moment must not run up a debt that outlasts its next busy spell. */
#define LEAST_SHARE 0.05
#define THREAD_MEMORY 10.0
#define LONGEST_SPAN 1.0

void schedule_init(struct schedule *schedule, double budget_percent, uint64_t seed)
{
	*schedule = (struct schedule){
		.budget = budget_percent / 100, .hints.need = 1, .random = {seed, seed >> 16, seed >> 32}};
}

static void count_time(struct schedule *schedule, double now)
{
	double elapsed = fmin(now - schedule->counted_at, LIST_LIFETIME);

	MAP_FOR_EACH (struct scheduled_thread, thread, &schedule->threads) {
		thread->unprobed += thread->user_share * elapsed;
		thread->unsampled += thread->wants_samples ? elapsed : 0;
	}
	schedule->counted_at = now;
}

void schedule_set_candidates(struct schedule *schedule, const struct candidates_packet *packet, double now)
{
	double since_last_list = fmin(now - schedule->listed_at, LIST_LIFETIME);

	count_time(schedule, now);
	MAP_FOR_EACH (struct scheduled_thread, thread, &schedule->threads) {
		thread->user_share = 0;
		thread->wants_samples = false;
		if (now > thread->last_listed + THREAD_MEMORY)
			map_remove(&schedule->threads, thread);
	}
	schedule->total_share = schedule->sampled_share = 0;
	for (const struct replay_candidate *candidate = packet->candidates;
	     candidate < packet->candidates + packet->count; candidate++) {
		const struct thread_id *id = &candidate->thread;
		struct scheduled_thread *thread = map_obtain(&schedule->threads, id, sizeof(*id), sizeof(*thread));

		if (!thread->id.tid)
			*thread = (struct scheduled_thread){.id = *id,
							    .first_listed = now,
							    .unprobed = candidate->user_share * since_last_list,
							    .unsampled = since_last_list};
		thread->user_share = fmin(candidate->user_share, 1);
		thread->last_listed = now;
		thread->wants_samples = candidate->wants_samples;
		thread->python = candidate->python;
		schedule->total_share += thread->user_share;
		schedule->sampled_share += thread->wants_samples ? thread->user_share : 0;
	}
	schedule->aims_taken = 0;
	schedule->hints = packet->hints;
	schedule->spare_core = packet->spare_core;
	schedule->listed_at = now;
}

/* Threads that wait for each other all lose what one of them does, so the budget is not multiplied by their number. */
static double spending_rate(const struct schedule *schedule, bool samples)
{
	double for_samples = schedule->sampled_share > 0 ? SHARE_FOR_SAMPLES : 0;
	double for_probes =
		(METERED_SHARE - for_samples / 2) * fmax(STEADY_SHARE_OF_BUDGET, fmin(1, schedule->hints.need));

	return schedule->budget * (samples ? for_samples : for_probes) *
	       fmax(LEAST_SHARE, fmin(1, samples ? schedule->sampled_share : schedule->total_share));
}

static double next_time_for(const struct schedule *schedule, bool samples, double now)
{
	double earliest = INFINITY;

	MAP_FOR_EACH (const struct scheduled_thread, thread, &schedule->threads)
		if (thread->user_share > 0 && (thread->wants_samples || !samples))
			earliest = fmin(earliest, thread->resting_until);
	const struct account *account = samples ? &schedule->samples : &schedule->probes;

	earliest = fmax(fmax(earliest, account->charged_at + account->due / spending_rate(schedule, samples)), now);
	return earliest > schedule->listed_at + LIST_LIFETIME ? INFINITY : earliest;
}

double schedule_next_time(const struct schedule *schedule, double now)
{
	return fmin(next_time_for(schedule, false, now), next_time_for(schedule, true, now));
}

static bool is_available(const struct scheduled_thread *thread, double now)
{
	return thread && thread->user_share > 0 && thread->resting_until <= now;
}

static struct assignment take_aim(struct schedule *schedule, double now)
{
	while (schedule->aims_taken < schedule->hints.aim_count) {
		const struct aim *aim = &schedule->hints.aims[schedule->aims_taken++];
		struct scheduled_thread *thread = map_find(&schedule->threads, &aim->thread, sizeof(aim->thread));

		if (is_available(thread, now))
			return (struct assignment){thread, *aim, fmin(thread->unprobed, LONGEST_SPAN)};
	}
	return (struct assignment){0};
}

static struct assignment take_longest_unprobed(struct schedule *schedule, double now)
{
	struct assignment assignment = {0};

	MAP_FOR_EACH (struct scheduled_thread, thread, &schedule->threads)
		if (is_available(thread, now) && (!assignment.thread || thread->unprobed > assignment.thread->unprobed))
			assignment.thread = thread;
	if (assignment.thread) {
		assignment.span = fmin(assignment.thread->unprobed + assignment.thread->uncovered, LONGEST_SPAN);
		assignment.thread->unprobed = assignment.thread->uncovered = 0;
	}
	return assignment;
}

static struct assignment take_longest_unsampled(struct schedule *schedule, double now)
{
	struct assignment assignment = {.is_for_samples = true};
	double most = -1;

	MAP_FOR_EACH (struct scheduled_thread, thread, &schedule->threads)
		if (is_available(thread, now) && thread->wants_samples &&
		    thread->unsampled * thread->user_share > most) {
			most = thread->unsampled * thread->user_share;
			assignment.thread = thread;
		}
	if (assignment.thread) {
		assignment.span = assignment.thread->unsampled;
		assignment.thread->unsampled = 0;
	}
	return assignment;
}

/* At most every other probe is aimed, since only the others tell how often each path is taken. */
struct assignment schedule_pick(struct schedule *schedule, double now)
{
	struct assignment assignment = {0};

	if (schedule_next_time(schedule, now) > now)
		return assignment;
	count_time(schedule, now);
	bool are_both_due = next_time_for(schedule, false, now) == next_time_for(schedule, true, now);
	schedule->sampled_last = are_both_due ? !schedule->sampled_last : next_time_for(schedule, true, now) == now;
	if (schedule->sampled_last)
		return take_longest_unsampled(schedule, now);
	if (!schedule->aimed_last)
		assignment = take_aim(schedule, now);
	schedule->aimed_last = assignment.thread;
	return assignment.thread ? assignment : take_longest_unprobed(schedule, now);
}

void schedule_note_miss(struct assignment assignment)
{
	if (!assignment.aim.address)
		assignment.thread->uncovered = assignment.span;
}

/* Random gaps keep the probes from falling into step with a program's own period. */
void schedule_charge(struct schedule *schedule, struct assignment assignment, double seconds, double began)
{
	struct account *account = assignment.is_for_samples ? &schedule->samples : &schedule->probes;

	account->owed += seconds;
	account->due = account->owed * INSTALMENT * (0.75 + erand48(schedule->random) / 2);
	account->owed -= account->due;
	account->charged_at = began;
}
