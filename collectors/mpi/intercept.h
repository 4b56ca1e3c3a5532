/* What every wrapper does. */
#pragma once

#include "collectors/mpi/call.h"

/*
 * A Fortran entry only tells who calls. Its library then calls a C entry, by either name, with the handles, statuses
 * and MPI_IN_PLACE translated, and that is the call which is measured.
 */
enum binding { BINDING_C, BINDING_PROFILING, BINDING_FORTRAN };

struct entry {
	const char *name;
	const struct operation *operation;
	enum binding binding;
	_Atomic(any_function) real; /* NULL until the first call */
};

word intercept(struct entry *entry, word *arguments, const void *return_address);
word intercept_poll(struct entry *entry, word argument);
