/*
 * Finding subnormal operands. A trace keeps no values, but an operand was in a register at the stop, or is in memory,
 * or was computed from one that was.
 */
#pragma once

#include "collectors/replay/survey/path.h"

struct origin {
	enum { ORIGIN_UNKNOWN, ORIGIN_STOP, ORIGIN_MEMORY, ORIGIN_SUBNORMAL } kind;
	unsigned size;
	uint64_t place; /* a register's number, or an address */
};

struct operands {
	const struct path_start *start; /* NULL if the thread has met no subnormal number */
	struct origin origins[NO_REGISTER];
};

void operands_begin(struct operands *operands, const struct path_start *start);
/* After code that was not followed. */
void operands_forget(struct operands *operands);
/* For each instruction in turn. If it is to look, says whether that computes with a subnormal number. */
bool operands_follow(struct operands *operands, const struct effect *effect, const struct memory_access *access,
		     bool looks);
