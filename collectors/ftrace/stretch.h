/*
 * Charging time. Ticks are cheap but run on while a thread sleeps or waits; its CPU clock does not, but costs a system
 * call. So that is read only after a stretch that is long enough to have been a wait, and now and then besides.
 */
#pragma once

#include "collectors/ftrace/thread.h"

void stretch_begin(struct thread_state *thread);
void stretch_close_long(struct thread_state *thread, uint64_t now);
void stretch_close_and_check(struct thread_state *thread, uint64_t now);
/* Takes the time since the last hook as the library's own. */
void stretch_discard(struct thread_state *thread);
/* Brings the open regions up to the last hook. */
void stretch_charge_regions(struct thread_state *thread);
void stretch_publish_regions(struct thread_state *thread);

static inline void stretch_add(struct thread_state *thread, uint64_t now, uint64_t length)
{
	struct calls_entry *entry = thread->top->entry;

	/* First, so that pftop never finds a stretch both charged and still open. */
	SHARED_WRITE(thread->slot->stamp, now);
	SHARED_WRITE(entry->elapsed, entry->elapsed + length);
	entry->stretches++;
	thread->stretches++;
}

static inline void stretch_close(struct thread_state *thread, uint64_t now)
{
	uint64_t length = now - thread->slot->stamp;

	if (__builtin_expect(length <= thread->brief_ticks, true))
		stretch_add(thread, now, length);
	else
		stretch_close_long(thread, now);
}
