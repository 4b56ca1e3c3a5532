#include "model/revision.h"

#include "model/loops.h"
#include "model/merge.h"

#include <math.h>

#define ROUNDING 1e-9

/* What is taken back whole must leave 0, or a ratio to it would be huge. */
static double change(double held, double added)
{
	return fabs(held + added) < ROUNDING * fabs(added) ? -held : added;
}

static void add_tally(struct tally *into, const struct tally *from, double times)
{
	for (quantity_set left = from->present; left; left &= left - 1) {
		enum quantity quantity = quantity_set_first(left);
		const struct amount *amount = tally_find(from, quantity), *found = tally_find(into, quantity);
		const struct amount held = found ? *found : (struct amount){0};

		tally_add(into, quantity,
			  (struct amount){change(held.sum, times * amount->sum),
					  change(held.covered, times * amount->covered),
					  change(held.variance, times * amount->variance),
					  change(held.bias_bound, times * amount->bias_bound), amount->source,
					  change(held.covariance, times * amount->covariance)});
	}
}

static struct function *namesake(struct profile *profile, const struct function *function)
{
	return profile_function(profile, function->name, function->module);
}

/* A thread that has ended may have been folded into the row of its rank, or into that of all others. */
static struct thread_id row_in_run(const struct profile *whole, struct thread_id id)
{
	if (profile_find_thread(whole, id))
		return id;
	id = (struct thread_id){.pid = id.pid};
	return profile_find_thread(whole, id) ? id : OTHER_THREADS_ID;
}

static void add_rows(struct profile *into, const struct profile *from, double times, bool is_a_run)
{
	add_tally(&into->total, &from->total, times);
	MAP_FOR_EACH (const struct function, function, &from->functions)
		add_tally(&namesake(into, function)->tally, &function->tally, times);
	MAP_FOR_EACH (const struct loop, loop, &from->loops)
		if (!is_a_run || profile_find_loop(into, loop))
			add_tally(&profile_loop(into, loop)->tally, &loop->tally, times);
	MAP_FOR_EACH (const struct thread, from_thread, &from->threads) {
		struct thread *thread =
			profile_thread(into, is_a_run ? row_in_run(into, from_thread->id) : from_thread->id);

		add_tally(&thread->tally, &from_thread->tally, times);
		if (thread->rank)
			add_tally(&thread->rank->tally, &from_thread->tally, times);
		MAP_FOR_EACH (const struct cell, cell, &from_thread->cells)
			add_tally(&thread_cell(thread, namesake(into, cell->function))->tally, &cell->tally, times);
	}
}

void profile_add_amounts(struct profile *into, const struct profile *from, double times)
{
	add_rows(into, from, times, false);
}

void profile_continue_run(struct profile *whole, const struct profile *interval)
{
	profile_append(whole, interval);
	if (interval->revision)
		add_rows(whole, interval->revision, 1, true);
}
