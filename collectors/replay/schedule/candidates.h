/* What pftop tells the schedule: the busy threads, and the estimator's hints. */
#pragma once

#include "collectors/replay/estimate/observation.h"
#include "runtime/shared/python/interpreter.h"

#define PACKET_CANDIDATES 1024

/* A thread that has used CPU time since the last reading. */
struct replay_candidate {
	struct thread_id thread;
	double user_share;  /* user time per elapsed second since then */
	bool wants_samples; /* it has no timer of any kind */
	struct python_interpreter python;
};

struct candidates_packet {
	bool spare_core;
	struct probe_hints hints;
	uint32_t count;
	struct replay_candidate candidates[PACKET_CANDIDATES];
};
