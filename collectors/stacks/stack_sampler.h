/* A second, slow timer whose samples hold registers and a copy of the stack; and what becomes of them. */
#pragma once

#include "collectors/perf/stream.h"
#include "collectors/stacks/booking.h"
#include "collectors/stacks/openmp_frames.h"
#include "collectors/stacks/own_code.h"
#include "collectors/stacks/unwind_budget.h"
#include "collectors/tasks/tasks.h"

#define NO_SAMPLES "no samples were taken"

/* Puts an interpreted language's frames into each stack. Zeroed leaves them as they are. */
struct stack_rewriter {
	void (*rewrite)(void *context, struct address_spaces *spaces, const struct record *sample,
			const struct stack_copy *copy, struct unwound *unwound);
	void *context;
};

#define NOT_BOOKED SIZE_MAX

/* Is told of each as it comes. Zeroed is nobody. */
struct sample_observer {
	void (*take_sample)(void *context, const struct record *record, const struct symbol *symbol, bool spinning);
	/* `index` is among the sampled stacks; NOT_BOOKED for a blocked thread's. */
	void (*take_stack)(void *context, const struct record *record, const struct unwound *unwound, size_t index);
	/* May change the outer frames of a stack that will not be among the sampled ones. */
	void (*complete)(void *context, pid_t pid, struct unwound *unwound);
	void (*take_fork)(void *context, const struct record *record);
	void *context;
};

struct stack_sampler {
	struct stream *stream; /* NULL where there are no stacks */
	const char *why_none;
	struct perf_event_attr timer;
	struct map found; /* the threads that did not inherit the timer, by tid */
	unsigned followed;
	bool fed;	      /* by stack_sampler_add() */
	int left_out_because; /* an errno, or 0 */
	struct unwind_budget budget;
	struct unwinder unwinder;
	struct loop_finder *loops; /* or NULL */
	struct stack_rewriter rewriter;
	struct own_code own_code;
	struct openmp_frames openmp;
	struct sampled_stacks sampled;
	struct sample_observer observer;
};

/* `stream` may be NULL. */
void stack_sampler_init(struct stack_sampler *stacks, struct stream *stream, double frequency, bool from_exec);
void stack_sampler_deinit(struct stack_sampler *stacks);

/* Tells of a thread that was there before pftop. Unless it is `busy`, it costs nothing until it works or forks. */
void stack_sampler_find(struct stack_sampler *stacks, pid_t tid, bool busy);
/* Stops waiting for threads to work. Returns whether all now have their stacks sampled. */
bool stack_sampler_follow_all(struct stack_sampler *stacks);
/* Takes every record. */
void stack_sampler_receive(struct stack_sampler *stacks, struct address_spaces *spaces, const struct record *record);
/* Takes a stack that was sampled by other means. */
void stack_sampler_add(struct stack_sampler *stacks, struct address_spaces *spaces, const struct record *sample,
		       const struct stack_copy *copy);
/* The one way from any stack, running or blocked, to its frames. False if the thread was at pftop's own work. */
bool stack_sampler_unwind(struct stack_sampler *stacks, struct address_spaces *spaces, const struct record *sample,
			  const struct stack_copy *copy, struct unwound *unwound);
/* Tells the observer of a thread that was blocked at a clock_now() time. */
void stack_sampler_note_blocked(struct stack_sampler *stacks, struct thread_id thread, double time,
				const struct unwound *unwound);
/* Has the observer put an OpenMP worker's stack, blocked or in the kernel, under its region's callers. */
void stack_sampler_complete(struct stack_sampler *stacks, pid_t pid, struct unwound *unwound);
/* The interval's functions must have their CPU time. */
void stack_sampler_report(struct stack_sampler *stacks, const struct tasks *tasks, struct profile *interval);
