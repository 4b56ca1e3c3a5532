#include "collectors/replay/estimate/epoch.h"

#include "model/revision.h"

#include <stdlib.h>

#define LONGEST_EPOCH 24.0
/* Each takes over a kilobyte in each of three profiles. */
#define MOST_CELLS 2000

struct epoch_cell {
	const struct symbol *symbol;
	double seconds, stalled, spinning;
};

struct epoch_thread {
	struct thread_id id;
	struct map cells; /* by symbol */
};

void epoch_init(struct epoch *epoch, double now)
{
	*epoch = (struct epoch){now, now, .entered = profile_create()};
}

void epoch_deinit(struct epoch *epoch)
{
	MAP_FOR_EACH (struct epoch_thread, thread, &epoch->threads)
		map_clear(&thread->cells);
	map_clear(&epoch->threads);
	profile_destroy(epoch->entered);
}

static struct epoch_cell *cell_of(struct epoch *epoch, struct thread_id id, const struct symbol *symbol)
{
	struct epoch_thread *thread = map_obtain(&epoch->threads, &id, sizeof(id), sizeof(*thread));
	struct epoch_cell *cell = map_obtain(&thread->cells, &symbol, sizeof(symbol), sizeof(*cell));

	epoch->cell_count += !cell->symbol;
	thread->id = id;
	cell->symbol = symbol;
	return cell;
}

void epoch_add(struct epoch *epoch, const struct sampled *sample, bool may_be_stalled)
{
	struct epoch_cell *cell = cell_of(epoch, sample->thread, sample->symbol);

	cell->seconds += sample->seconds;
	cell->stalled += may_be_stalled * sample->seconds;
	cell->spinning += sample->spinning * sample->seconds;
}

void epoch_adjust(struct epoch *epoch, struct thread_id thread, const struct symbol *symbol, double seconds,
		  double stalled)
{
	struct epoch_cell *cell = cell_of(epoch, thread, symbol);

	cell->seconds += seconds;
	cell->stalled += stalled;
	cell->spinning = fmin(cell->spinning, cell->seconds);
}

double epoch_stalled_share(const struct epoch *epoch, const struct symbol *symbol)
{
	double seconds = 0, stalled = 0;

	MAP_FOR_EACH (const struct epoch_thread, thread, &epoch->threads) {
		const struct epoch_cell *cell = map_find(&thread->cells, &symbol, sizeof(symbol));

		seconds += cell ? cell->seconds : 0;
		stalled += cell ? cell->stalled : 0;
	}
	return seconds > 0 ? stalled / seconds : 1;
}

bool epoch_is_full(const struct epoch *epoch, const struct evidence *evidence, double now)
{
	return now > epoch->began + LONGEST_EPOCH || epoch->cell_count > MOST_CELLS || evidence_is_half_new(evidence);
}

bool epoch_has_grown(const struct epoch *epoch, double now)
{
	return now - epoch->began >= 2 * (epoch->revised_at - epoch->began);
}

static void book_again(const struct epoch *epoch, const struct epoch_thread *thread, const struct evidence *evidence,
		       const struct booking *booking, struct rate_pool *pool)
{
	ARRAY(struct settlement) settlements = {0};

	MAP_FOR_EACH (const struct epoch_cell, cell, &thread->cells) {
		const struct known_function *function = evidence_usable(evidence, cell->symbol);

		if (function && cell->seconds > 0)
			*ARRAY_PUSH(settlements) =
				(struct settlement){cell->symbol, cell->seconds, cell->stalled,
						    rate_in_thread(pool, function, thread->id, epoch->began)};
		else if (cell->spinning > 0 && evidence->count)
			book_idle(booking, &(struct sampled){thread->id, cell->symbol, .seconds = cell->spinning});
	}
	if (settlements.count) {
		struct rate whole = rate_in_thread(pool, &evidence->whole, thread->id, epoch->began);

		book_thread(booking, thread->id, settlements.items, settlements.count, &whole);
	}
	free(settlements.items);
}

struct profile *epoch_revise(struct epoch *epoch, const struct evidence *evidence, struct booking booking, double now)
{
	struct profile *difference = profile_create();
	struct rate_pool pool = {.now = now};

	profile_add_amounts(difference, epoch->entered, -1);
	profile_destroy(epoch->entered);
	booking.interval = epoch->entered = profile_create();
	MAP_FOR_EACH (const struct epoch_thread, thread, &epoch->threads)
		book_again(epoch, thread, evidence, &booking, &pool);
	map_clear(&pool.means);
	profile_add_amounts(difference, epoch->entered, 1);
	epoch->revised_at = now;
	return difference;
}
