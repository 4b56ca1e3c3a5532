/* A call's arguments, by their letters in operations.def. */
#pragma once

#include "runtime/mpi/call.h"

/* NULL if the call has no such argument. */
static inline word *argument(const struct call *call, char role)
{
	unsigned place = call->operation->places[ROLE_INDEX(role)];

	return place ? &call->arguments[place - 1] : NULL;
}

static inline word argument_or(const struct call *call, char role, word otherwise)
{
	const word *found = argument(call, role);

	return found ? *found : otherwise;
}

/* The cast also drops the bits above an int, which the caller leaves undefined. */
#define ARGUMENT(call, role, type) ((type)argument_or(call, role, 0))

static inline int call_real(const struct call *call)
{
	return (int)call_with(call->real, call->arguments);
}

static inline void book_message(struct mpi_site_record *site, uint64_t bytes)
{
	atomic_fetch_add_explicit(&site->messages, 1, memory_order_relaxed);
	atomic_fetch_add_explicit(&site->bytes, bytes, memory_order_relaxed);
}
