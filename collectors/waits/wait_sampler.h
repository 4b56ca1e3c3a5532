/*
 * Finds where threads are blocked, and where they are in the kernel, by looking at them through /proc in rounds. It
 * stops no thread, and leaves alone those that only compute.
 */
#pragma once

#include "collectors/waits/blocked.h"
#include "collectors/waits/in_kernel.h"
#include "collectors/waits/pace.h"

#define LOOKS_IN_A_ROUND 12

struct watched_thread;

struct look {
	struct watched_thread *thread;
	struct blocked_look blocked;
	struct running_look running;
};

struct wait_sampler {
	struct pace pace;
	struct map threads; /* struct watched_thread, by tid */
	struct map queue;   /* struct watched_thread *: those to look at, in turn */
	struct map refused; /* struct thread_note, by pid */
	struct thread_files own_files;
	unsigned kept_open; /* threads whose files stay open until the interval ends */
	struct descriptors descriptors;
	struct known_waits known;
	struct kernel_knowledge knowledge;
	unsigned rounds, late_rounds; /* in this interval */
	unsigned fault_events;	      /* threads that have one */

	/* The round that is under way. */
	struct look looks[LOOKS_IN_A_ROUND];
	unsigned char (*stacks)[OUTSIDE_COPY_BYTES]; /* one for each, kept: a short wait ends while fresh pages fault */
	size_t look_count;
	bool in_round;
	double round_cost;
};

void wait_sampler_init(struct wait_sampler *watch, struct address_spaces *spaces);
void wait_sampler_deinit(struct wait_sampler *watch);

/* After each scan: chooses the threads to look at. */
void wait_sampler_scan(struct wait_sampler *watch, const struct tasks *tasks, struct sampler *sampler);
/* First thing after pace.timer has become readable. At any other time it does nothing. */
void wait_sampler_look(struct wait_sampler *watch);
/* Ends that round, once the sampler has been drained. */
void wait_sampler_identify(struct wait_sampler *watch, struct sampler *sampler);
/* The interval's threads must have their blocked and system times. */
void wait_sampler_report(struct wait_sampler *watch, const struct tasks *tasks, const struct sampler *sampler,
			 struct profile *interval);
