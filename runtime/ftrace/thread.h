/* One thread's shadow stack and its share of the channel. */
#pragma once

#include "runtime/ftrace/process.h"
#include "runtime/shared/ticks.h"

#define BUCKET_BITS 12
#define FIRST_FRAME_COUNT 1024
#define ABOVE_ALL_STACKS (UINTPTR_MAX / 2)

/* A call that has not returned. An inlined one shares the site and the stack pointer of the one that it is in. */
struct frame {
	struct ftrace_entry *entry;
	uintptr_t function;
	uintptr_t stack; /* when its entry hook was called */
	uintptr_t site;	 /* where it will return to */
	uintptr_t hook;	 /* where its entry hook returned to */
};

static inline bool is_same_call(const struct frame *a, const struct frame *b)
{
	return a->function == b->function && a->site == b->site;
}

/* An exception stays on its stack, but longjmp need not. */
enum __attribute__((packed)) jump { JUMP_NONE, JUMP_CATCH, JUMP_LONG };

struct open_region {
	struct ftrace_entry *entry;
	uint64_t depth; /* a region may be begun again inside itself */
	uint8_t number;
};

/* Private, and kept with its slot when the thread ends. */
struct thread_state {
	uintptr_t busy; /* the stack pointer of the hook that is running; else 0 */
	struct frame *top, *last;
	struct ftrace_slot *slot;
	struct ftrace_entry *entries;
	uint64_t brief_ticks; /* a stretch up to this long needs only to be added up */
	uint64_t hook_ticks;
	uint32_t until_spot_check;
	enum jump jump;	 /* since the last hook, so that any frame may be dead */
	uintptr_t reach; /* a call that is further below the top frame may be on another stack */

	struct frame *frames; /* the first stands for being outside all instrumented functions */
	clockid_t cpu_clock;
	uint64_t wary_until;
	struct {
		long count;
		uint64_t counted_at;
	} sleeps;
	uint64_t off_cpu;
	struct {
		uint64_t stamp, off_cpu, own_ticks, hook_ticks;
	} regions_charged;
	size_t open_count;
	struct open_region open[REGION_LIMIT];
	struct thread_state *next_ended;
	uint32_t buckets[1 << BUCKET_BITS];
};

extern THREAD_LOCAL struct thread_state *this_thread;

/* All up to the inline functions need a critical section. */
void threads_init(void);
void threads_begin_in_child(void);
/* Gives the calling thread its state, and starts the library if need be. NULL if it cannot have one. */
struct thread_state *thread_adopt(void);
/* Charges the calling thread's time so far and leaves its functions and regions, as it or the process ends. */
void thread_pause(void);
/* Under the process's lock, unless there is no other thread. If there is no room, gives that of the first frame. */
struct ftrace_entry *thread_add_entry(struct thread_state *thread, uintptr_t address, uint16_t module);
bool thread_deepen_stack(struct thread_state *thread);
/* This one makes its own critical section, and takes the lock. */
struct ftrace_entry *thread_add_function(struct thread_state *thread, uintptr_t function);

static inline uint32_t *thread_bucket(struct thread_state *thread, uintptr_t address)
{
	return &thread->buckets[address * UINT64_C(0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
}

static inline struct ftrace_entry *thread_find_entry(struct thread_state *thread, uintptr_t address)
{
	for (uint32_t index = *thread_bucket(thread, address); index; index = thread->entries[index].next)
		if (__builtin_expect(thread->entries[index].key == address, true))
			return &thread->entries[index];
	return NULL;
}

static inline void thread_set_top(struct thread_state *thread, struct frame *top)
{
	thread->top = top;
	thread->slot->place.entry = top->entry - thread->entries;
}

/* A signal handler must find the thread's state either whole or marked as busy. */
static inline void thread_mark_busy(struct thread_state *thread, uintptr_t stack)
{
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
	__atomic_store_n(&thread->busy, stack, __ATOMIC_RELAXED);
	__atomic_signal_fence(__ATOMIC_SEQ_CST);
}

/* The calling thread, marked as busy; NULL if it has no state, is in a critical section, or is already in a hook. */
struct thread_state *thread_claim(uintptr_t stack);
bool on_signal_stack(void);

#define CALLERS_STACK ((uintptr_t)__builtin_dwarf_cfa())
