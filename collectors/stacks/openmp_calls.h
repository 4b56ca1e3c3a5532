/*
 * What a program has asked of its OpenMP runtime. The runtimes are shipped without symbols, and libgomp's entry points
 * jump to their waits and leave no frame, so it is read from the program's own call.
 */
#pragma once

#include "symbols/address_spaces.h"

enum openmp_call {
	OPENMP_NO_CALL,
	OPENMP_BARRIER,
	OPENMP_CRITICAL,
	OPENMP_LOCK,
	OPENMP_ORDERED,
	OPENMP_IDLE, /* no call of the program's: a worker waits for its next region */
	OPENMP_WAIT_COUNT,
	OPENMP_PARALLEL = OPENMP_WAIT_COUNT,
	OPENMP_DISPATCH, /* for the next iterations of a loop */
	OPENMP_SHARING,	 /* any other that shares out work: it sets up a loop, or makes a task */
	OPENMP_OTHER_CALL,
};

static inline bool openmp_call_shares_work(enum openmp_call call)
{
	return call == OPENMP_DISPATCH || call == OPENMP_SHARING;
}

static inline bool openmp_call_may_wait(enum openmp_call call)
{
	return call && call <= OPENMP_PARALLEL;
}

/* Zeroed is ready. */
struct openmp_calls {
	struct map files, sites, bodies;
};

void openmp_calls_deinit(struct openmp_calls *calls);

bool openmp_is_runtime_module(const char *module);
bool openmp_is_runtime(const struct symbol *symbol);
/* OPENMP_NO_CALL unless it is an entry point. */
enum openmp_call openmp_call_named(const char *name);
/* For an address in the last byte of a call. The callee may be a function of the program that ends in a jump. */
enum openmp_call openmp_call_at(struct openmp_calls *calls, struct address_spaces *spaces, pid_t pid, uint64_t address);
/* For the entry of such a function. */
enum openmp_call openmp_call_ending(struct openmp_calls *calls, struct address_spaces *spaces, pid_t pid,
				    uint64_t entry);
/* The entry of the body that such a call runs as a parallel region; 0 unless the caller's code names just one. */
uint64_t openmp_body_at(struct openmp_calls *calls, struct address_spaces *spaces, pid_t pid, uint64_t address);
/* Whether the file that holds the address was built with OpenMP. */
bool openmp_is_used_by(struct openmp_calls *calls, struct address_spaces *spaces, pid_t pid, uint64_t address);
