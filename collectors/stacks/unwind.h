/*
 * From a sample's registers and stack to the functions that were running. libdw's own unwinder is not used: it would
 * need a session for each process, and it does not tell where it has guessed, or that a stack is cut off.
 */
#pragma once

#include "collectors/perf/record.h"
#include "collectors/stacks/openmp_position.h"
#include "collectors/stacks/registers.h"
#include "loops/finder.h"
#include "model/stacks.h"

/* The innermost loop that was running, in any frame. */
struct running_loop {
	const struct machine_loop *loop; /* or NULL */
	bool calling;			 /* the sample fell in a callee */
};

#define OUTSIDE_COPY_BYTES (64 << 10) /* the most that is copied of a blocked thread's stack */

struct unwound {
	const struct symbol *symbols[STACK_DEPTH_LIMIT]; /* from the innermost; direct recursion is one */
	uint64_t addresses[STACK_DEPTH_LIMIT];		 /* the sampled one, then in each call; 0 in a made-up frame */
	uint64_t frame_tops[STACK_DEPTH_LIMIT]; /* where each ends on the stack, or 0; only as unwind() leaves them */
	size_t depth;				/* at least 1 */
	size_t steps;				/* the work that it took, in frames */
	bool complete;				/* it ends where its thread began */
	struct running_loop running;		/* set by stack_sampler_unwind() */
	struct openmp_position openmp;		/* likewise */

	/* For a stack_rewriter. */
	bool may_be_put_off; /* it is a sample of time, for which another of the thread's can stand */
	bool is_put_off;
	unsigned owed;	       /* samples that were put off, for which it stands too */
	unsigned owed_to_last; /* and those for which the thread's last stack does */
	pid_t tid;
	bool hides_innermost; /* that frame is an interpreter's, and its time is shown as its caller's own */
	uint64_t context;     /* tells apart the interpreted code that it runs for; or 0 */
};

struct frame_registers {
	uint64_t address; /* as in `addresses` */
	struct registers registers;
};

/* Zeroed is ready. */
struct unwinder {
	bool live_stacks_refused; /* and not asked for again, since Yama logs each refusal */
	struct map long_stacks;	  /* struct long_stack: those that were last completed from the live process */
	/* The registers in each frame of the latest stack, as far as it was followed. */
	struct frame_registers trail[STACK_DEPTH_LIMIT];
	size_t trail_length;
	bool lacked_registers; /* its sample had only the stack pointer */
	bool went_past_copy;   /* so a blocked thread's callers are right only if it is still blocked */
};

void unwinder_deinit(struct unwinder *unwinder);
void unwind(struct unwinder *unwinder, struct address_spaces *spaces, const struct record *sample,
	    const struct stack_copy *copy, struct unwound *unwound);
