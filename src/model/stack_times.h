/* Time that no sample of user code covers, by stack and by kind: blocked, in the kernel, or waiting for a CPU. */
#pragma once

#include "model/quantity.h"
#include "model/stacks.h"
#include "model/value.h"

#include <stdint.h>

/* Beyond this many rows, the lightest lose their stacks and objects. */
#define STACK_TIME_LIMIT 3000

#define NOTE_ON_WAITS "waits" /* the topic of the note on why there are none */

enum time_kind {
	WAIT_LOCK,
	WAIT_GIL,
	WAIT_CONDITION,
	WAIT_DISK,
	WAIT_NETWORK,
	WAIT_PIPE,
	WAIT_TERMINAL,
	WAIT_SLEEP,
	WAIT_CHILD,
	WAIT_MEMORY,
	WAIT_STOPPED,
	WAIT_OTHER,
	KERNEL_SYSTEM_CALL,
	KERNEL_PAGE_FAULT,
	KERNEL_OTHER, /* either */
	QUEUED_FOR_CPU,
	TIME_KIND_COUNT
};

struct time_kind_info {
	const char *name;   /* on the screen and in snapshots */
	const char *phrase; /* follows "waits" */
	const char *remedy; /* for advice; NULL where the wait may be for work, or on purpose */
	bool never_idle;    /* whoever waits so has work to do, however long it lasts */
};

const struct time_kind_info *time_kind_info(enum time_kind kind);

/* The kernel's figure that it is part of. */
static inline enum quantity time_kind_quantity(enum time_kind kind)
{
	return kind < KERNEL_SYSTEM_CALL ? Q_BLOCKED_TIME : kind < QUEUED_FOR_CPU ? Q_SYSTEM_TIME : Q_WAIT_TIME;
}

/* An instruction in a file. Zeroed is unknown. */
struct owners_call {
	const char *path, *build_id;
	uint64_t offset;
};

/* Where the time went. */
struct time_place {
	enum time_kind kind;
	const char *call;		      /* the system call, or "" */
	const char *object;		      /* the lock's symbol, the file's path or the like; or "" */
	const struct function *const *frames; /* from the outermost; marks, or from stack_times_function() */
	size_t depth;			      /* from 1 to STACK_DEPTH_LIMIT + 1 */
	struct owners_call site;	      /* the owner's call */
	const char *line;		      /* of that, as "store.c:88"; NULL until it has been looked up */
};

/* Every field adds up. */
struct time_amount {
	double seconds, variance, samples;
	double idle_seconds;	       /* the part in which its threads seemed to have nothing to do */
	double faults, calls;	       /* 0 where they were not counted */
	double counted_seconds;	       /* the part in which the calls were */
	double holder_waiting_seconds; /* at a lock: the part in which its holder was not seen at work */
	double surely_idle_seconds;    /* of the idle ones: those that cannot be a queue that is stuck */
};

struct stack_time {
	struct time_place place;
	struct time_amount amount;
};

/* Zeroed is empty. */
struct stack_times {
	struct map rows;      /* struct stack_time */
	struct map functions; /* only their names: most of them never ran, and are no rows of the profile */
	struct map texts;
};

void stack_times_deinit(struct stack_times *times);
const struct function *stack_times_function(struct stack_times *times, const char *name, const char *module);
/* Keeps its own copy of the place, and returns its row. */
struct stack_time *stack_times_add(struct stack_times *times, struct time_place place, struct time_amount amount);
void stack_times_set_line(struct stack_times *times, struct stack_time *row, const char *line);
/* Keeps to STACK_TIME_LIMIT, and to the same total of each kind. Rows and functions may move. */
void stack_times_prune(struct stack_times *times);
void stack_times_merge(struct stack_times *into, const struct stack_times *from);
/* Turns a sum over runs into their mean. */
void stack_times_divide(struct stack_times *times, double runs);
double stack_times_seconds(const struct stack_times *times);

void time_amount_add(struct time_amount *into, struct time_amount from);
/* Scaled up to all its time; 0 unless most of that was counted. */
double time_amount_calls(struct time_amount amount);
struct value time_amount_value(struct time_amount amount);

/* Whether it is part of the C library or of a language's own support, which only passes a request on. */
bool frame_is_system_code(const char *name, const char *module);
/* Or the start of the program. */
bool frame_answers_for_nothing(const char *name, const char *module);
bool frame_can_own_time(const char *name, const char *module);
/* The function that answers for the time: as a rule, the innermost that can, or else the innermost. */
const struct function *time_place_owner(const struct time_place *place);
const char *time_place_line(const struct time_place *place); /* the owner's; or NULL */
/* A new string, as "queue_lock", "fsync /var/log/a" or "munmap"; may be empty. */
char *time_place_subject(const struct time_place *place);
/* A new string for the innermost frame of a drawn stack, as "[lock: queue_lock]" or "[system call: munmap]". */
char *time_place_label(const struct time_place *place);
