/* Replay on an architecture that has no interpreter. */
#include "collectors/replay/replay.h"

#include <stdlib.h>

struct replay {
	const char *reason;
};

struct replay *replay_create(const struct replay_options *options)
{
	struct replay *replay = allocate(sizeof(*replay));

	(void)options;
	replay->reason = "replay has no interpreter for this architecture";
	return replay;
}

void replay_destroy(struct replay *replay)
{
	free(replay);
}

void replay_set_candidates(struct replay *replay, const struct replay_candidate *candidates, size_t count,
			   bool spare_core)
{
	(void)replay, (void)candidates, (void)count, (void)spare_core;
}

int replay_descriptor(const struct replay *replay)
{
	(void)replay;
	return -1;
}

void replay_receive(struct replay *replay, struct locator locator)
{
	(void)replay, (void)locator;
}

bool replay_estimate(struct replay *replay, const struct sampled_time *times, size_t count, struct profile *interval)
{
	(void)times, (void)count;
	replay_explain_absence(interval, replay->reason);
	return false;
}
