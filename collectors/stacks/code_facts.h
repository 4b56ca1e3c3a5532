/* What a function's machine code says about its frame and its ways out. Nothing, on a CPU other than x86-64. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define PROLOGUE_BYTES 192
#define JUMP_LIMIT 8
#define CALL_NUMBER_UNKNOWN (-1)

/* The least that a function puts on the stack: alloca and alignment add to it. */
struct prologue {
	uint64_t bytes;
	uint64_t below_frame_pointer; /* 0 if it sets none */
};

struct prologue code_prologue(const unsigned char *code, size_t size);

/* Distances are from the start of the code. */
struct code_exits {
	struct {
		int64_t distance;
		bool through_slot; /* the target is in memory at that distance */
	} jumps[JUMP_LIMIT];	   /* out of the code */
	size_t jump_count;
	bool jumps_anywhere;
	bool calls_kernel;
	long call_number; /* unknown too where it makes several calls */
};

/* A stub ends with its first jump. */
struct code_exits code_exits(const unsigned char *code, size_t size, bool is_stub);
/* Whether it seems to hold a direct call of what is at that distance. */
bool code_calls(const unsigned char *code, size_t size, int64_t distance);
/* The constant that a call at the end of this code passes first, or CALL_NUMBER_UNKNOWN. */
long code_first_argument(const unsigned char *code, size_t size);
