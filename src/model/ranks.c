#include "model/ranks.h"

#include "base/text.h"

#include <math.h>

struct rank_name rank_name(struct rank_id id)
{
	struct rank_name name;

	snprintf(name.text, sizeof(name.text), "%d.%d", id.universe, id.number);
	return name;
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
