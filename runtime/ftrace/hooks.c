#include "runtime/ftrace/hooks.h"

#include "runtime/ftrace/stretch.h"
#include "runtime/ftrace/switching.h"

#include <sys/param.h>

#define LIKELY(condition) __builtin_expect(!!(condition), true)
#define RETURN_ADDRESS ((uintptr_t)__builtin_return_address(0))

#define STALL_MICROSECONDS 0.03
#define TRIAL_COUNT 16
#define CALLS_PER_TRIAL 64

#ifdef __x86_64__
#define FIRST_LIBC_VERSION "GLIBC_2.2.5"
#else
#define FIRST_LIBC_VERSION "GLIBC_2.17"
#endif

/*
 * The C library has empty hooks of the same names. A version of their own binds a plug-in to these, though the C
 * library is searched first. Under that library's version they also serve code that was linked without libftrace.
 */
#define HOOK(name, function)                                                                                           \
	EXPORTED void function(void *address, void *site);                                                             \
	EXPORTED void libc_##function(void *address, void *site) __attribute__((alias(#function)));                    \
	__asm__(".symver " #function ", " #name "@@FTRACE_1\n.symver libc_" #function ", " #name "@" FIRST_LIBC_VERSION)

HOOK(__cyg_profile_func_enter, enter_hook);
HOOK(__cyg_profile_func_exit, exit_hook);

static struct ftrace_entry *obtain_entry(struct thread_state *thread, uintptr_t function)
{
	struct ftrace_entry *entry = thread_find_entry(thread, function);

	if (entry || SHARED_READ(process.channel->last_entry) >= ENTRY_LIMIT)
		return entry ? entry : thread->frames->entry;
	entry = thread_add_function(thread, function);
	stretch_discard(thread);
	return entry;
}

/* Its time stays with the function that was interrupted. */
static void count_in_handler(struct thread_state *thread, uintptr_t function)
{
	struct ftrace_entry *entry = thread_find_entry(thread, function);

	__atomic_add_fetch(&(entry ? entry : thread_add_function(thread, function))->handler_calls, 1,
			   __ATOMIC_RELAXED);
}

/* Where the frame of a function that was just called begins, as far as that can be told. */
static uintptr_t upper_end_of(const struct frame *frame)
{
	const uintptr_t *word = (const uintptr_t *)frame->stack;

#ifdef __x86_64__
	while (*word != frame->site)
		word++;
#endif
	return (uintptr_t)word;
}

/* The frame that the new one belongs under: longjmp and exceptions leave dead ones, whose stack has been reused. */
static struct frame *find_caller(const struct thread_state *thread, const struct frame *frame)
{
	uintptr_t reused_up_to = thread->jump ? upper_end_of(frame) : frame->stack;
	struct frame *top = thread->top;

	while (top->stack <= reused_up_to && top->site != frame->site)
		top--;
	/* What remains at this depth is what it is inlined into, unless it is itself from an earlier time round. */
	for (struct frame *same = top; same->stack <= frame->stack; same--)
		if (same->hook == frame->hook)
			top = same - 1;
	return top != thread->top && !thread->jump && on_signal_stack() ? thread->top : top;
}

static bool make_room(struct thread_state *thread)
{
	CRITICAL_SECTION;

	return thread_deepen_stack(thread);
}

/*
 * Makes `survivor` the top, and closes the stretch. `outgoing` is the function that it began in. The stretch before a
 * jump was closed at the jump, so the one after it is the survivor's. One with an unannounced switch of stacks in it
 * may be either's, so it is left to the samples.
 */
static void unwind_to(struct thread_state *thread, struct frame *survivor, struct ftrace_entry *outgoing, bool switched)
{
	struct ftrace_entry *own = survivor->entry;

	switched |= switching_leave_above(thread, survivor);
	if (!thread->jump && own != outgoing)
		survivor->entry = switched ? thread->frames->entry : outgoing;
	thread_set_top(thread, survivor);
	stretch_close(thread);
	survivor->entry = own;
	thread_set_top(thread, survivor);
	thread->jump = JUMP_NONE;
}

/* A large frame that longjmp has left is parked too, as it looks like another stack. A call over it shows it dead. */
static bool is_called_from_parked_stack(const struct frame *frame)
{
	struct frame outermost;

	if (!parked_outermost(frame->stack, &outermost) || on_signal_stack())
		return false;
	bool inlined =
		outermost.stack == frame->stack && outermost.site == frame->site && outermost.hook != frame->hook;
	if (inlined || outermost.stack > upper_end_of(frame))
		return true;
	parked_drop(frame->stack);
	return false;
}

static void push(struct thread_state *thread, struct frame frame)
{
	struct ftrace_entry *outgoing = thread->top->entry;

	if (thread->jump == JUMP_LONG && !are_near(thread->top->stack, frame.stack))
		switching_leave_handler(thread, frame.stack);
	struct frame *caller = find_caller(thread, &frame);
	bool switched = !are_near(caller->stack, frame.stack) && is_called_from_parked_stack(&frame);
	if (switched) {
		switching_resume(thread, frame.stack);
		caller = find_caller(thread, &frame);
	}
	unwind_to(thread, caller, outgoing, switched);
	frame.entry = obtain_entry(thread, frame.function);
	if (thread->top == thread->last && !make_room(thread))
		return;
	thread->top[1] = frame;
	thread_set_top(thread, thread->top + 1);
}

__attribute__((noinline)) static void enter_slowly(uintptr_t function, uintptr_t stack, uintptr_t site, uintptr_t hook)
{
	struct thread_state *thread = thread_claim(stack);

	if (!thread) {
		if (this_thread && !in_critical_section)
			count_in_handler(this_thread, function);
		return;
	}
	push(thread, (struct frame){.function = function, .stack = stack, .site = site, .hook = hook});
	obtain_entry(thread, function)->calls++;
	thread_mark_busy(thread, 0);
}

/* Called by the top frame's function, or inlined into it, with no dead frame in the way. */
static inline bool follows_plainly(const struct frame *top, uintptr_t stack, uintptr_t site, uintptr_t hook)
{
	for (; !LIKELY(top->stack > stack); top--)
		if (top->site != site || top->hook == hook)
			return false;
	return true;
}

void enter_hook(void *address, void *site)
{
	struct thread_state *thread = this_thread;
	uintptr_t function = (uintptr_t)address, stack = CALLERS_STACK, hook = RETURN_ADDRESS;

	if (LIKELY(thread && !thread->busy)) {
		thread_mark_busy(thread, stack);
		struct ftrace_entry *entry = thread_find_entry(thread, function);
		struct frame *top = thread->top;

		if (LIKELY(entry && !thread->jump && top != thread->last && top->stack <= stack + thread->reach &&
			   follows_plainly(top, stack, (uintptr_t)site, hook))) {
			entry->calls++;
			top[1] = (struct frame){entry, function, stack, (uintptr_t)site, hook};
			stretch_close(thread);
			thread_set_top(thread, top + 1);
			thread_mark_busy(thread, 0);
			return;
		}
		thread_mark_busy(thread, 0);
	}
	enter_slowly(function, stack, (uintptr_t)site, hook);
}

/* An exit hook has the stack pointer of its function or, if it is called last by a jump, of that one's caller. */
static inline bool spans(const struct frame *frame, uintptr_t stack)
{
	return stack - frame->stack <= frame[-1].stack - frame->stack;
}

/* NULL if it was entered on another stack, or before the thread had a slot. */
static struct frame *find_returning(const struct thread_state *thread, const struct frame *leaving)
{
	struct frame *top = thread->top;
	bool frame_is_gone = leaving->hook == leaving->site;

	while (thread->jump && top != thread->frames && top[-frame_is_gone].stack < leaving->stack)
		top--;
	/* alloca() may have taken the innermost function's stack pointer any distance down. */
	for (const struct frame *innermost = top; top != thread->frames; top--)
		if (is_same_call(top, leaving) && (spans(top, leaving->stack) || are_near(top->stack, leaving->stack) ||
						   (top == innermost && top->stack > leaving->stack)))
			return top;
	return NULL;
}

__attribute__((noinline)) static void exit_slowly(uintptr_t function, uintptr_t stack, uintptr_t site, uintptr_t hook)
{
	struct thread_state *thread = thread_claim(stack);
	struct frame leaving = {.function = function, .stack = stack, .site = site, .hook = hook};

	if (!thread)
		return;
	struct ftrace_entry *outgoing = thread->top->entry;
	/* Other stacks come first, or a function that has called alloca() could not be told from its twin on one. */
	bool switched = !are_near(thread->top->stack, stack) && parked_has(stack, &leaving);
	struct frame *frame = switched ? NULL : find_returning(thread, &leaving);

	switched = !frame && !are_near(thread->top->stack, stack);
	if (switched) {
		switching_resume(thread, stack);
		frame = find_returning(thread, &leaving);
	}
	unwind_to(thread, frame ? frame : thread->top, outgoing, switched);
	if (frame)
		thread_set_top(thread, frame - 1);
	thread_mark_busy(thread, 0);
}

void exit_hook(void *address, void *site)
{
	struct thread_state *thread = this_thread;

	if (LIKELY(thread && !thread->busy)) {
		thread_mark_busy(thread, CALLERS_STACK);
		struct frame *top = thread->top;

		if (LIKELY(top->function == (uintptr_t)address && top->site == (uintptr_t)site && !thread->jump &&
			   spans(top, CALLERS_STACK))) {
			stretch_close(thread);
			thread_set_top(thread, top - 1);
			thread_mark_busy(thread, 0);
			return;
		}
		thread_mark_busy(thread, 0);
	}
	exit_slowly((uintptr_t)address, CALLERS_STACK, (uintptr_t)site, RETURN_ADDRESS);
}

void hooks_note_jump(enum jump jump)
{
	struct thread_state *thread = this_thread;

	if (!thread || in_critical_section)
		return;
	/* If a hook was running, this is a signal handler that will not return to it. */
	thread_mark_busy(thread, CALLERS_STACK);
	if (!thread->jump)
		stretch_close(thread);
	thread->jump = jump;
	thread_mark_busy(thread, 0);
}

void hooks_note_switch(uintptr_t from, uintptr_t to, enum jump jump)
{
	struct thread_state *thread = this_thread || parked_has(to, NULL) ? thread_claim(from) : NULL;

	if (!thread)
		return;
	stretch_close(thread);
	switching_swap(thread, from, to);
	thread->jump = jump;
	thread_mark_busy(thread, 0);
}

void *ftrace_current_function(void)
{
	return this_thread ? (void *)this_thread->top->function : NULL;
}

__attribute__((noinline)) void hooks_run_as(void *function, void (*body)(void *), void *argument)
{
	uintptr_t stack = CALLERS_STACK - sizeof(uintptr_t); /* where the return address is */
	struct frame frame = {.function = (uintptr_t)function, .stack = stack, .site = RETURN_ADDRESS, .hook = stack};
	struct thread_state *thread = thread_claim(stack);

	if (thread) {
		push(thread, frame);
		thread_mark_busy(thread, 0);
	}
	body(argument);
	exit_slowly(frame.function, frame.stack, frame.site, frame.hook);
}

/* The least of several trials. Through pointers, as a program calls them. */
static uint64_t ticks_per_hook(struct ftrace_entry *entry, bool drain)
{
	void (*volatile enter)(void *, void *) = enter_hook, (*volatile leave)(void *, void *) = exit_hook;
	void *function = (void *)entry->address;
	uint64_t least = UINT64_MAX;

	for (int trial = 0; trial < TRIAL_COUNT; trial++) {
		entry->drains_left = this_thread->top->entry->drains_left = drain ? CALLS_PER_TRIAL : 0;
		this_thread->until_spot_check = 2 * CALLS_PER_TRIAL;
		uint64_t start = ticks_now();

		for (int call = 0; call < CALLS_PER_TRIAL; call++) {
			enter(function, function);
			leave(function, function);
		}
		uint64_t ticks = ticks_now() - start;
		least = MIN(least, ticks);
	}
	return least / (2 * CALLS_PER_TRIAL);
}

void hooks_measure_cost(void)
{
	struct ftrace_entry *entry = thread_add_entry(this_thread, UINTPTR_MAX - 1, MODULE_OUTSIDE);

	process.stall_ticks = UINT64_MAX;
	process.hook_ticks[false] = ticks_per_hook(entry, false);
	process.hook_ticks[true] = ticks_per_hook(entry, true);
	process.stall_ticks = process.hook_ticks[true] + (uint64_t)(STALL_MICROSECONDS * process.ticks_per_microsecond);
}
