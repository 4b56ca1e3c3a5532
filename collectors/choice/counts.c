#include "collectors/choice/counts.h"

#include "base/text.h"
#include "collectors/choice/mix.h"
#include "model/loops.h"

static void copy_amounts(struct tally *into, const struct tally *from, quantity_set quantities)
{
	for (quantity_set left = from->present & quantities; left; left &= left - 1)
		tally_add(into, quantity_set_first(left), *tally_find(from, quantity_set_first(left)));
}

static struct function *namesake(struct profile *interval, const struct function *function)
{
	return profile_function(interval, function->name, function->module);
}

static void copy_rows(struct profile *interval, const struct profile *rows, quantity_set quantities)
{
	copy_amounts(&interval->total, &rows->total, quantities);
	MAP_FOR_EACH (const struct function, function, &rows->functions)
		copy_amounts(&namesake(interval, function)->tally, &function->tally, quantities);
	MAP_FOR_EACH (const struct loop, loop, &rows->loops)
		copy_amounts(&profile_loop(interval, loop)->tally, &loop->tally, quantities);
	MAP_FOR_EACH (const struct thread, from, &rows->threads) {
		struct thread *thread = profile_thread(interval, from->id);

		copy_amounts(&thread->tally, &from->tally, quantities);
		MAP_FOR_EACH (const struct cell, cell, &from->cells)
			copy_amounts(&thread_cell(thread, namesake(interval, cell->function))->tally, &cell->tally,
				     quantities);
	}
}

/* With no counter for a quantity, the reason why replay or the kernel does not give it says more. */
static void choose_explanations(struct profile *interval, const struct counted *counted)
{
	const struct profile *rows = counted->rows;

	for (enum quantity quantity = 0; quantity < QUANTITY_COUNT; quantity++)
		if (rows->gaps[quantity] &&
		    !(interval->gaps[quantity] && counted->uncountable & QUANTITY_BIT(quantity)))
			profile_gap(interval, quantity, rows->gaps[quantity]);
	MAP_FOR_EACH (const struct note, note, &rows->notes)
		profile_note(interval, note->topic, note->warning, note->text);
	for (size_t i = 0; i < EXTRA_EVENT_LIMIT; i++)
		text_replace(&interval->run.events[i], rows->run.events[i]);
}

void choose_counts(struct profile *interval, const struct counted *counted)
{
	quantity_set replaced = counted->given | counted->in_other_runs;
	bool counts_speed = (counted->given & QUANTITY_BIT(Q_INSTRUCTIONS)) != 0;
	struct map mixes = counts_speed ? mixes_keep(interval) : (struct map){0};

	if (replaced)
		profile_remove(interval, replaced);
	copy_rows(interval, counted->rows, counted->given);
	if (counts_speed)
		mixes_rescale(&mixes, interval, ~replaced);
	choose_explanations(interval, counted);
}
