/* Reading a thread that runs: its stack, and whether it is taking page faults. */
#pragma once

#include "collectors/waits/running_stack.h"
#include "procfs/thread_files.h"

/* What is remembered of a thread from look to look. Zeroed is ready. */
struct stack_window {
	uint64_t low, high; /* 0 until a chain has been found */
	uint64_t low_of_late, bytes_to_search;
	int looks, blind_looks;
	double uncounted_arrivals; /* at a CPU, which schedstat now and then misses */
	bool has_counted;
};

/* The thread that looks. */
struct onlooker {
	double woke_at; /* clock_now() */
	double due;	/* when it asked for a CPU, by the scheduler's clock */
	int cpu;
	bool on_time;
};

struct running_look {
	struct thread_id id;
	struct thread_files *files;
	struct schedstat first;		  /* as the round began */
	bool was_runnable, thread_faults; /* then; and lately, by its own count */
	struct schedstat before;
	struct thread_stat stat;
	bool is_delayed; /* its stack is of a later moment, as the round had to wait for the memory map */
	double time;
	bool counts;		  /* as a sample of its CPU time; it can then be read again */
	bool queued;		  /* it waits for a CPU, and not for the onlooker's sake */
	bool displaced;		  /* by the onlooker, so it goes on only once that sleeps */
	struct stack_bytes stack; /* to free */

	/* From running_look_again(); the seconds are 0 if it did not run, or for too long to have stayed in one place.
	 */
	double seconds, faults, pages;
	struct stack_bytes later; /* to free */
};

/* Grows when a read of memory has to wait for a thread that changes the memory map. */
long onlooker_sleeps(void);
struct onlooker onlooker_now(struct thread_files *own_files, double due, double woke_at, bool on_time);
/*
 * /proc calls a thread running while it waits for a CPU too. It counts only if it has one, since threads lose theirs
 * in certain calls, however brief, as those that wake another. `queues` is whether it has lately waited for one at all.
 */
void running_look_take(struct running_look *look, struct stack_window *window, const struct onlooker *onlooker,
		       bool queues, bool in_kernel);
void running_look_again(struct running_look *look);
/* Whether the stack held this chain both times, as far as it was read again. */
bool running_look_stayed(const struct running_look *look, const struct call_chain *chain);
/* `lowest` is as far as the innermost function may reach. */
void stack_window_fit(struct stack_window *window, const struct call_chain *chain, uint64_t lowest);
