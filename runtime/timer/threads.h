/* Each thread's timer, and the stack on which its ticks are handled. */
#pragma once

#include "runtime/timer/clocks.h"
#include "runtime/timer/machine.h"

#include <stdbool.h>

/* The program's own handlers run there too, if they ask for an alternate stack and it has given none. */
#define SIGNAL_STACK_BYTES (256 << 10)
#define THREAD_LIMIT 2048

struct timed_thread {
	atomic_bool taken, has_timer;
	bool uses_own_stack; /* rather than the program's alternate one */
	int timer;
	pid_t tid;
	unsigned ticks;
	struct thread_times times;
	struct python_thread python;
	unsigned python_rest; /* in ticks */
	uintptr_t stack_top;  /* of the thread's ordinary stack */
	char *signal_stack;   /* stays for the next thread */
	void *local_array;    /* that the program has given as an alternate stack */
	void *routine, *argument;
};

/* At most `limit` threads at a time get a timer. False if none can. */
bool threads_init(unsigned limit);
/* NULL if there is no room. */
struct timed_thread *thread_take(void);
void thread_give_back(struct timed_thread *thread);
/* NULL unless that is the address of one. */
struct timed_thread *thread_at(void *address);
struct timed_thread *thread_current(void); /* or NULL */

/* Makes it the calling thread's, until that ends. */
void thread_begin(struct timed_thread *thread, const void *stack_top);
void threads_restart_in_child(void);
void threads_delete_timers(void);

/* These two are for the calling thread, which must have entered. */
void thread_pause(const struct timed_thread *thread);
/* Unless the program has given the thread an alternate stack that is unfit to share. */
void thread_resume(struct timed_thread *thread);
