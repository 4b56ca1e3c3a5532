/*
 * An MPI call with no MPI types in it. Every argument of a measured call is an integer or a pointer, and so travels
 * as one machine word whichever MPI declared it. Only an adapter, built against one mpi.h, looks inside the words.
 */
#pragma once

#include "runtime/shared/mpi_channel.h"

#include <stdbool.h>
#include <stddef.h>

#define EXPORTED __attribute__((visibility("default")))
#define ALWAYS_INLINE static inline __attribute__((always_inline))
#define UNLIKELY(condition) __builtin_expect(!!(condition), 0)
#define ARGUMENT_LIMIT 14
#define POLL_ARGUMENT_LIMIT 6 /* apart from Fortran's error code */

typedef uintptr_t word;
typedef word (*any_function)(word, word, word, word, word, word, word, word, word, word, word, word, word, word);

enum shape {
	SHAPE_MESSAGES, /* a send, a receive or both */
	SHAPE_START,
	SHAPE_FREE,
	SHAPE_COMPLETE,
	SHAPE_SYNCHRONISE, /* waits, and is no message */
	SHAPE_ACCESS,	   /* one-sided */
	SHAPE_END_ACCESS,
	SHAPE_FILE, /* collective I/O */

	/* Collectives. */
	SHAPE_BARRIER,
	SHAPE_WHOLE, /* every rank names the whole buffer */
	SHAPE_GATHER,
	SHAPE_SCATTER,
	SHAPE_ALLGATHER,
	SHAPE_ALLTOALL,
	SHAPE_REDUCE_SCATTER,
	SHAPE_NEIGHBOR_ALLGATHER,
	SHAPE_NEIGHBOR_ALLTOALL,
};

#define ROLE_INDEX(role) ((role) - 'M')

struct operation {
	enum shape shape;
	char roles[16];			     /* see operations.def */
	uint8_t places[ROLE_INDEX('u') + 1]; /* of each letter in the roles, from 1 */
};

/* What a call can have spent its time on. */
enum activity {
	ACTIVITY_LOCAL, /* it does not wait for another rank */
	ACTIVITY_WAITING,
	ACTIVITY_TRANSFER,   /* waiting, and moving its own data */
	ACTIVITY_COMPLETION, /* waiting, and moving whatever is left of earlier calls' data */
	ACTIVITY_VAIN_POLL,
	ACTIVITY_FILE, /* waiting, and I/O that may take any time */
};

struct outcome {
	enum activity activity;
	uint64_t bytes;	   /* that it may have moved */
	uint64_t received; /* those of them that this rank is known to have taken in */
};

struct call {
	const struct operation *operation;
	any_function real;
	word *arguments; /* ARGUMENT_LIMIT of them */
	struct mpi_site_record *site;
	struct outcome outcome;
};

/* A call's requests as they were before it, since it overwrites those that it completes. */
struct held_requests {
	void *handles;
	unsigned count;
	uint64_t serial; /* of the newest request then */
};

/* Enough of an MPI's types to hold a poll's requests without a call to the adapter. */
struct request_layout {
	size_t request_bytes, status_bytes;
	word null_request, ignored_status;
	const _Atomic uint64_t *newest_serial;
};

struct adapter {
	struct request_layout layout;
	void (*identify)(struct mpi_process_record *process);
	void (*expect_threads)(void);
	/* Makes the call, books its messages and fills in its outcome. */
	int (*perform)(struct call *call);
	/* The same for a poll that has been made already, with room for its statuses. */
	void (*conclude)(struct call *call, struct held_requests held, int result);
};

#define ADAPTER_SYMBOL "pftop_mpi_adapter"

/* An any_function as one with these parameters. */
#define CALL_AS(function, ...) ((word(*)(__VA_ARGS__))(void (*)(void))(function))

/* A function ignores the arguments that it does not have. */
static inline word call_with(any_function function, const word *a)
{
	return function(a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7], a[8], a[9], a[10], a[11], a[12], a[13]);
}
