#include "collectors/ftrace/shelter.h"

#include "collectors/ftrace/thread.h"

#include <errno.h>

THREAD_LOCAL bool in_shelter;

struct shelter shelter_enter(void)
{
	struct shelter shelter = {.error_number = errno, .nested = in_shelter};
	sigset_t all;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &shelter.signals);
	in_shelter = true;
	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &shelter.cancel_state);
	if (this_thread && !this_thread->busy) {
		shelter.marked = this_thread;
		thread_mark_busy(this_thread, CALLERS_STACK);
	}
	return shelter;
}

void shelter_leave(const struct shelter *shelter)
{
	/* A thread that has ended no longer owns its state. */
	if (shelter->marked && shelter->marked == this_thread)
		thread_mark_busy(this_thread, 0);
	in_shelter = shelter->nested;
	pthread_setcancelstate(shelter->cancel_state, NULL);
	pthread_sigmask(SIG_SETMASK, &shelter->signals, NULL);
	errno = shelter->error_number;
}
