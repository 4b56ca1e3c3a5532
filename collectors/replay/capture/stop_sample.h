/* What stands in for a timer sample, where a thread has neither perf events nor pftop's own timer. */
#pragma once

#include "collectors/replay/capture/architecture.h"
#include "collectors/sampler/tick_share.h"
#include "model/profile.h"
#include "runtime/shared/python/stack.h"

#define STOP_SAMPLE_STACK_BYTES 16384

struct stop_sample {
	struct thread_id thread;
	double time, period;	 /* by clock_now(); the seconds that it stands for */
	struct tick_share ticks; /* of those in turns of samples */
	uint64_t address;
	uint64_t registers[REGISTER_LIMIT]; /* the architecture's sampled ones */
	struct python_stack python;
	size_t stack_size;
	unsigned char stack[STOP_SAMPLE_STACK_BYTES];
};
