#include "collectors/waits/kernel_booking.h"

#include "base/debug.h"
#include "collectors/waits/function_looks.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

#define CHANCE_DEVIATIONS 2
/* Less is what remains of looks that mostly found user time. */
#define LEAST_FOUND 0.5
/* Looks that find the kernel so many times too often are of a stack that the thread has left for another. */
#define TOO_OFTEN 4
/* Faults that were measured in passing are scaled up to the kernel's count by no more than this. */
#define MOST_FAULT_SCALING 3

/* If hidden functions make the looks find the kernel too often, returns the share of those that stay in no doubt. */
static double drop_doubtful_sightings(struct kernel_thread *thread)
{
	double all = 0, sure = 0;

	if (thread->hidden <= SURE_SIGHTINGS ||
	    thread->found <= thread->expected + CHANCE_DEVIATIONS * sqrt(thread->expected))
		return 1;
	ARRAY_FOR_EACH (sighting, thread->sightings.all) {
		all += (*sighting)->weight;
		if ((*sighting)->by_pointer && function_looks_may_hide(&thread->functions, &(*sighting)->place))
			(*sighting)->weight = (*sighting)->samples = (*sighting)->earlier_weight = 0;
		sure += (*sighting)->weight;
	}
	return all > 0 ? fmin(1, sure / all * thread->found / thread->expected) : 1;
}

/* Samples have registers, so they find nothing that is left over. Only some of them have stacks. */
static bool is_seen_to_run(const struct kernel_knowledge *knowledge, const struct profile *interval,
			   const struct symbol *symbol)
{
	const struct function *function = profile_find_function(interval, symbol->name, symbol->module);
	double samples = function ? tally_sum(&function->tally, Q_SAMPLES) : 0;

	if (samples >= LEAST_SIGHTINGS || map_find(&knowledge->faults.faulting, &symbol, sizeof(symbol)))
		return true;
	MAP_FOR_EACH (const struct stack_frame, frame, &interval->stacks.frames) {
		const struct stack_frame *above = frame->samples > 0 && frame->function != function ? frame : NULL;

		while (above && strcmp(above->function->name, symbol->name) != 0)
			above = above->caller;
		if (above && (samples += frame->samples) >= LEAST_SIGHTINGS)
			return true;
	}
	return false;
}

static bool may_be_left_over(const struct kernel_knowledge *knowledge, const struct profile *interval,
			     const struct sighted_place *place)
{
	for (size_t i = 0; i < place->depth; i++)
		if (map_find(&knowledge->in_doubt, &place->frames[i], sizeof(place->frames[i])) &&
		    !is_seen_to_run(knowledge, interval, place->frames[i]))
			return true;
	return false;
}

/* The share of the kernel's figure that the looks account for: more, if a shortfall can be chance. */
static double coverage(const struct kernel_thread *thread)
{
	double chance = CHANCE_DEVIATIONS * sqrt(thread->expected);

	if (thread->found > TOO_OFTEN * (thread->expected + chance + 1))
		return 0;
	/* Where few were expected, chance would excuse any shortfall, and one look would answer for all. Nor is it
	 * chance if many were held back. */
	double most_scaling = thread->held_back > thread->found / 2 ? 1 : 2;

	return fmin(1,
		    (thread->found >= thread->expected - chance ? most_scaling : 1) * thread->found / thread->expected);
}

static void forget_a_little(struct kernel_thread *thread)
{
	thread->looks = thread->blind_looks = 0;
	thread->hidden *= EVIDENCE_KEPT;
	thread->held_back *= EVIDENCE_KEPT;
	thread->found *= EVIDENCE_KEPT;
	thread->expected *= EVIDENCE_KEPT;
	function_looks_age(&thread->functions);
}

struct booking {
	struct sighting_writer *writer;
	double relative_variance; /* of the time that is shared out, where the looks decide how much that is */
	booked_shares shares;
	double faults;
};

static void book_share(void *context, const struct sighting *sighting, struct time_amount amount)
{
	struct booking *booking = context;

	amount.variance += booking->relative_variance * amount.seconds * amount.seconds;
	struct stack_time *row = sighting_write(booking->writer, &sighting->place, amount);

	amount.faults = amount.seconds * sighting->faults_per_second;
	booking->faults += amount.faults;
	*ARRAY_PUSH(booking->shares) = (struct booked_share){row, amount};
}

static void charge_owner(struct profile *interval, const struct stack_time *row, struct time_amount amount)
{
	const struct function *owner = time_place_owner(&row->place);
	double relative_variance = amount.variance / (amount.seconds * amount.seconds);

	if (!*owner->module)
		return;
	struct tally *tally = &profile_function(interval, owner->name, owner->module)->tally;
	if (!tally_find(tally, Q_CPU_TIME))
		tally_add(tally, Q_CPU_TIME, (struct amount){.source = SOURCE_SAMPLED});
	tally_add(tally, Q_KERNEL_TIME,
		  (struct amount){.sum = amount.seconds, .variance = amount.variance, .source = SOURCE_SAMPLED});
	tally_add(&interval->total, Q_KERNEL_TIME, (struct amount){.sum = amount.seconds, .source = SOURCE_SAMPLED});
	if (amount.faults > 0)
		tally_add(tally, Q_PAGE_FAULTS,
			  (struct amount){.sum = amount.faults,
					  .variance = relative_variance * amount.faults * amount.faults,
					  .source = SOURCE_SAMPLED});
}

void kernel_book(struct kernel_thread *thread, const struct kernel_knowledge *knowledge, bool watched,
		 struct thread *row, struct profile *interval, struct sighting_writer *writer)
{
	double cpu = tally_sum(&row->tally, Q_CPU_TIME), system = tally_sum(&row->tally, Q_SYSTEM_TIME);
	double looks_per_second = cpu > 0 ? thread->looks / cpu : 0, expected = fmax(0, system) * looks_per_second;
	struct booking booking = {writer};

	function_looks_add_user_time(&thread->functions, row, interval, looks_per_second);
	ARRAY_FOR_EACH (sighting, thread->sightings.all) {
		double share = function_looks_share_in_kernel(&thread->functions, &(*sighting)->place);

		if (may_be_left_over(knowledge, interval, &(*sighting)->place)) {
			thread->held_back += share * (*sighting)->weight;
			share = 0;
		}
		(*sighting)->weight *= share;
		/* A difference is as noisy as the larger figure. */
		(*sighting)->samples *= share * share;
		thread->found += (*sighting)->weight;
	}
	thread->expected += expected;
	thread->hidden +=
		function_looks_missed(&thread->functions, row, interval, looks_per_second) - thread->blind_looks;
	double undoubted = drop_doubtful_sightings(thread);
	if (thread->looks)
		debug_log("waits",
			  "thread %d: of %.0f looks, %.1f were expected in the kernel; lately %.1f of %.1f were",
			  row->id.tid, thread->looks, expected, thread->found, thread->expected);
	bool by_chance = watched && expected <= SURE_SIGHTINGS;
	booking.relative_variance = coverage(thread) < 1 ? 1 / fmax(1, thread->found) : 0;
	if (knowledge->sightings >= LEAST_SIGHTINGS && thread->found >= LEAST_FOUND)
		sightings_share_out(&thread->sightings, system * coverage(thread) * undoubted,
				    by_chance && undoubted == 1, (struct share_receiver){book_share, &booking});
	else
		sightings_put_off(&thread->sightings, system, by_chance);
	ARRAY_FOR_EACH (share, booking.shares) {
		if (share->amount.faults > 0)
			share->amount.faults *=
				fmin(MOST_FAULT_SCALING, tally_sum(&row->tally, Q_PAGE_FAULTS) / booking.faults);
		share->row->amount.faults += share->amount.faults;
		charge_owner(interval, share->row, share->amount);
	}
	transfers_book(&thread->transfers, row->id, thread->looks, booking.shares);
	free(booking.shares.items);
	forget_a_little(thread);
}
