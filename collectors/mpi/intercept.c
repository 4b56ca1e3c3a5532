#include "collectors/mpi/intercept.h"

#include "collectors/mpi/linking.h"
#include "collectors/mpi/recorder.h"

#include <errno.h>
#include <stdio.h>
#include <unistd.h>

#define STATUS_UNDEFINED_SYMBOL 127 /* as the dynamic loader exits */

/* The outermost MPI call that a thread is in. Whatever the library calls meanwhile is part of it. */
struct open_call {
	const struct operation *operation; /* NULL once its C entry has been reached */
	struct site *site;
	struct timing timing;
	struct outcome outcome;
};

static __thread __attribute__((tls_model("initial-exec"))) struct open_call *open_call;

static any_function resolve(struct entry *entry)
{
	any_function real = atomic_load_explicit(&entry->real, memory_order_relaxed);

	if (real)
		return real;
	int programs_errno = errno;
	real = (any_function)find_hidden(entry->name);
	/* The linker has taken the wrapper instead of an archive's function. Going on would give wrong results. */
	if (!real) {
		dprintf(STDERR_FILENO,
			"libftrace-mpi: no shared library has %s; with a static MPI, link with -lftrace but not "
			"-lftrace-mpi\n",
			entry->name);
		_exit(STATUS_UNDEFINED_SYMBOL);
	}
	atomic_store_explicit(&entry->real, real, memory_order_relaxed);
	errno = programs_errno;
	return real;
}

static word pass_on(const struct entry *entry, any_function real, word *arguments)
{
	struct open_call *outer = open_call;

	if (!outer || outer->operation != entry->operation || entry->binding == BINDING_FORTRAN)
		return call_with(real, arguments);
	outer->operation = NULL;
	struct call call = {entry->operation, real, arguments, site_record(outer->site), {.activity = ACTIVITY_LOCAL}};
	int result = recorder_adapter()->perform(&call);
	outer->outcome = call.outcome;
	return result;
}

static void close_call(struct open_call *call)
{
	site_leave(call->site, &call->timing, call->outcome);
	open_call = NULL;
}

word intercept(struct entry *entry, word *arguments, const void *return_address)
{
	any_function real = resolve(entry);
	struct site *site = open_call || entry->binding == BINDING_PROFILING ? NULL : recorder_site(return_address);

	if (!site)
		return pass_on(entry, real, arguments);

	/* An error handler may throw. */
	__attribute__((cleanup(close_call))) struct open_call call = {
		.operation = entry->operation, .site = site, .timing = site_enter(site)};
	open_call = &call;
	return pass_on(entry, real, arguments);
}

word intercept_poll(struct entry *entry, word argument)
{
	word (*real)(word) = (word(*)(word))(void (*)(void))resolve(entry);

	if (open_call)
		timing_note_poll(&open_call->timing, nanoseconds_now);
	return real(argument);
}
