/*
 * What becomes of a sample whose Python frames were not read in time. That does not depend on what the thread ran, so
 * the sample before or after it can stand in: the one whose C stack is more nearly as deep.
 */
#pragma once

#include "collectors/stacks/unwind.h"
#include "runtime/shared/python/stack.h"

#define WAITING_SAMPLE_LIMIT 32

/* Of one thread. Zeroed is ready. */
struct stand_ins {
	uint64_t last_place; /* on the C stack, of the last sample that was taken */
	uint64_t places[WAITING_SAMPLE_LIMIT];
	unsigned waiting;
	unsigned misses; /* in a row */
	uint32_t last_call;
};

struct reading {
	enum python_outcome outcome;
	bool prompt;
	uint32_t call; /* as struct caught has it */
};

/* Puts the sample off, or says for how many others it stands. */
void stand_ins_decide(struct stand_ins *stand_ins, struct reading reading, struct unwound *unwound);
