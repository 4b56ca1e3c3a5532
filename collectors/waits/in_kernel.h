/*
 * Where one thread spends its time in the kernel. A look counts if the thread's innermost call is to a function that
 * makes a system call, or if page faults come thick in that place; and only as far as samples of user time do not
 * account for it.
 */
#pragma once

#include "collectors/waits/run_queue.h"
#include "collectors/waits/running_look.h"
#include "collectors/waits/sightings.h"

/* What all threads share. Zeroed is ready, but for the sites' spaces. */
struct kernel_knowledge {
	struct call_sites sites;
	struct map fault_rates; /* by process and innermost return address */
	double sightings;	/* lately, in all threads */
	struct map faulting;	/* by symbol: the faults that perf events have seen in its own code */
};

/* Of system calls, the kernel counts only reads and writes. */
enum transfer { TRANSFER_READ, TRANSFER_WRITE, TRANSFER_COUNT };

/* Zeroed is ready. */
struct kernel_thread {
	struct sightings sightings, queued;
	struct stack_window window;
	struct map functions; /* how often each was seen, beside its user time */
	struct {
		double so_far;	   /* at the start of the interval, or at the first look */
		double per_second; /* of their time in the kernel, when one place last had nearly all of it */
	} transfers[TRANSFER_COUNT];
	bool has_transfers;
	uint64_t last_return;	/* an address in its code */
	double looks;		/* in this interval */
	double blind_looks;	/* of these: the innermost function was not known */
	double hidden;		/* looks lately, which must have taken a function for another */
	double found, expected; /* looks in the kernel, lately */
};

void kernel_knowledge_deinit(struct kernel_knowledge *knowledge);
/* At the end of each interval. */
void kernel_knowledge_age(struct kernel_knowledge *knowledge, const struct samples *samples, double now);
void kernel_thread_deinit(struct kernel_thread *thread);

void kernel_note(struct kernel_thread *thread, const struct running_look *look, struct kernel_knowledge *knowledge,
		 struct sampler *sampler);
/* Adds to the writer's table, and to the functions that answer for the time. `row` has its times and faults. */
void kernel_book(struct kernel_thread *thread, const struct kernel_knowledge *knowledge, bool watched,
		 struct thread *row, struct profile *interval, struct sighting_writer *writer);
