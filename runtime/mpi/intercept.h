/* What every wrapper does. */
#pragma once

#include "runtime/mpi/recorder.h"

/*
 * A Fortran entry only tells who calls. Its library then calls a C entry, by either name, with the handles, statuses
 * and MPI_IN_PLACE translated, and that is the call which is measured.
 */
enum binding { BINDING_C, BINDING_PROFILING, BINDING_FORTRAN };

struct entry {
	const char *name;
	_Atomic(any_function) real; /* NULL until the first call */
};

/* A wrapper that has just been called. */
struct wrapper {
	struct entry *entry;
	const struct operation *operation;
	enum binding binding;
	const void *return_address;
};

/* The outermost MPI call that a thread is in. Whatever the library calls meanwhile is part of it. */
struct open_call {
	struct site *site;		   /* NULL between calls */
	const struct operation *operation; /* NULL once its C entry has been reached */
	struct timing *timing;		   /* NULL unless it is a call that may wait */
	struct outcome outcome;
};

extern PER_THREAD struct open_call open_call;

any_function entry_resolve(struct entry *entry);
word intercept_call(const struct wrapper *wrapper, word *arguments);
word note_progress(struct entry *entry, word argument);

ALWAYS_INLINE any_function entry_function(struct entry *entry)
{
	any_function real = atomic_load_explicit(&entry->real, memory_order_relaxed);

	return UNLIKELY(!real) ? entry_resolve(entry) : real;
}

/* Whether this is the C entry of the open call. */
ALWAYS_INLINE bool continues_open_call(const struct wrapper *wrapper)
{
	return wrapper->binding != BINDING_FORTRAN && open_call.operation == wrapper->operation;
}

/* Copied word by word, as GCC would clear the unused ones with a string instruction that takes as long as a send. */
ALWAYS_INLINE word intercept(struct wrapper wrapper, const word *a)
{
	return intercept_call(&wrapper, (word[ARGUMENT_LIMIT]){a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8],
							       a[9], a[10], a[11], a[12], a[13]});
}

/* Every poll passes through here, so for a poll it is no more than a jump. */
ALWAYS_INLINE word intercept_progress(struct entry *entry, word argument)
{
	any_function real = atomic_load_explicit(&entry->real, memory_order_relaxed);

	if (UNLIKELY(!real) || (UNLIKELY(open_call.timing) && !timing_skip_poll(open_call.timing)))
		return note_progress(entry, argument);
	return CALL_AS(real, word)(argument);
}
