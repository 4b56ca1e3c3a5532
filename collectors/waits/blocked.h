/* Where one thread is blocked. Each moment between two looks goes to the nearer one, unless the thread has not run. */
#pragma once

#include "collectors/waits/kinds.h"
#include "collectors/waits/outside_stack.h"
#include "collectors/waits/sightings.h"
#include "procfs/thread_files.h"

/* Zeroed is ready, but for `seen_until`. */
struct blocked_thread {
	struct sightings sightings;
	struct sighting *current; /* at the last look; NULL if it was not blocked */
	uint64_t switches;	  /* at that look */
	double since, seen_until; /* clock_now() */
	double looks;		  /* in this interval */
	bool has_done_more;	  /* in some interval, than sleep or wait for a child */
};

/* The stacks that have been seen, for looks whose own had to be dropped. Zeroed is empty. */
struct known_waits {
	struct sightings places;
	struct map by_signature; /* struct sighting *; NULL once two places have had it */
};

void known_waits_deinit(struct known_waits *known);

/* What was read of a blocked thread. */
struct blocked_look {
	double time;
	struct schedstat before;
	struct system_call call;
	struct wait wait;
	enum holder holder;
	uint64_t stack_top;
	struct stack_bytes stack;
	bool is_late; /* so it tells nothing about waits */
	bool woke;    /* meanwhile, so that its stack is worth nothing */
};

/* Whether it is still in the wait where it was last seen, going by its count of switches at a clock_now() time. */
bool blocked_confirm(struct blocked_thread *thread, uint64_t switches, double time);
/* Completes a look whose call has been read. Its stack goes into `bytes`. */
void blocked_capture(struct blocked_look *look, struct descriptors *descriptors, struct thread_files *files,
		     unsigned char bytes[OUTSIDE_COPY_BYTES]);
/* Names the place, once the sampler knows the mappings. */
struct sighting *blocked_identify(struct blocked_thread *thread, struct known_waits *known, struct blocked_look *look,
				  struct sampler *sampler, struct thread_files *files);
/* `sighting` is NULL for a thread that was not blocked. */
void blocked_note(struct blocked_thread *thread, struct sighting *sighting, uint64_t switches, double time);
/* Before its waits are booked: a stack that was missed may have been seen since. */
void blocked_match_dropped_stacks(struct blocked_thread *thread, const struct known_waits *known);
