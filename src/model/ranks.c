#include "model/ranks.h"

#include "base/text.h"

void ranks_sum_threads(struct profile *interval)
{
	const struct amount *elapsed = tally_find(&interval->total, Q_REAL_TIME);

	MAP_FOR_EACH (const struct thread, thread, &interval->threads)
		if (thread->rank)
			tally_merge(&thread->rank->tally, &thread->tally, MERGE_IN_SEQUENCE);
	MAP_FOR_EACH (struct rank, rank, &interval->ranks)
		if (elapsed)
			tally_add(&rank->tally, Q_REAL_TIME, *elapsed);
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
