/*
 * Where one thread spends its time in the kernel. A look counts if the thread's innermost call is to a function that
 * makes a system call, or if page faults come thick in that place; and only as far as samples of user time do not
 * account for it.
 */
#pragma once

#include "collectors/waits/faults.h"
#include "collectors/waits/run_queue.h"
#include "collectors/waits/transfers.h"

/* What all threads share. Zeroed is ready, but for the sites' spaces. */
struct kernel_knowledge {
	struct call_sites sites;
	struct known_faults faults;
	struct map places;   /* how many looks found a system call, by the two innermost symbols */
	struct map in_doubt; /* the symbols that any chain has had in doubt */
	double sightings;    /* lately, in all threads */
};

/* Zeroed is ready. */
struct kernel_thread {
	struct sightings sightings, queued;
	struct stack_window window;
	struct map functions; /* see function_looks.h */
	struct transfers transfers;
	uint64_t last_return;	/* an address in its code */
	double looks;		/* in this interval */
	double blind_looks;	/* of these: the innermost function was not known */
	double hidden;		/* looks lately, which must have taken a function for another */
	double held_back;	/* looks lately, at calls whose place was not yet confirmed */
	double found, expected; /* looks in the kernel, lately */
};

void kernel_knowledge_deinit(struct kernel_knowledge *knowledge);
/* At the end of each interval. */
void kernel_knowledge_age(struct kernel_knowledge *knowledge, const struct samples *samples, double now);
void kernel_thread_deinit(struct kernel_thread *thread);

void kernel_note(struct kernel_thread *thread, const struct running_look *look, struct kernel_knowledge *knowledge,
		 struct sampler *sampler);
