#include "model/ranks.h"

#include "base/text.h"

#include <math.h>

struct rank_name rank_name(struct rank_id id)
{
	struct rank_name name;

	snprintf(name.text, sizeof(name.text), "%d.%d", id.universe, id.number);
	return name;
}

/* As in the total, sleeping threads must not hide that the busy ones are held back. */
static void leave_out_sleep(struct tally *rank)
{
	double runnable = tally_runnable_time(rank);

	if (!tally_find(rank, Q_THREAD_TIME))
		return;
	tally_remove(rank, QUANTITY_BIT(Q_THREAD_TIME));
	tally_add(rank, Q_THREAD_TIME, amount_from_os(fmax(runnable, tally_sum(rank, Q_REAL_TIME))));
}

void ranks_sum_threads(struct profile *interval)
{
	MAP_FOR_EACH (const struct thread, thread, &interval->threads) {
		if (!thread->rank)
			continue;
		struct tally *rank = &thread->rank->tally;
		double longer_by = tally_sum(&thread->tally, Q_THREAD_TIME) - tally_sum(rank, Q_REAL_TIME);

		tally_merge(rank, &thread->tally, MERGE_IN_SEQUENCE);
		tally_add(rank, Q_REAL_TIME, amount_from_os(fmax(0, longer_by)));
	}
	MAP_FOR_EACH (struct rank, rank, &interval->ranks)
		leave_out_sleep(&rank->tally);
}

void ranks_make_one(struct profile *profile, struct rank_id id, int world_size)
{
	struct rank *rank = profile_rank(profile, id);

	if (world_size)
		rank->world_size = world_size;
	text_replace(&rank->host, profile->run.host);
	tally_deinit(&rank->tally);
	tally_merge(&rank->tally, &profile->total, MERGE_IN_SEQUENCE);
	MAP_FOR_EACH (struct thread, thread, &profile->threads)
		thread->rank = rank;
}
