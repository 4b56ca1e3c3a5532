/* One interval's samples and stacks in the order of time, by thread; and what is known of each thread's part in a team.
 */
#pragma once

#include "collectors/stacks/stack_sampler.h"
#include "model/parallel.h"

enum activity {
	ACTIVITY_UNKNOWN, /* at work, but its stack does not show whether in a region */
	ACTIVITY_SERIAL,
	ACTIVITY_PARALLEL,
	ACTIVITY_BARRIER,
	ACTIVITY_FREE, /* a worker has done its share: the region may or may not be over */
	ACTIVITY_LOCK,
};

/* Code that has a row. The same code always has the same one. */
struct openmp_place {
	enum parallel_kind kind;
	struct location location;
};

struct doing {
	enum activity activity;
	enum openmp_call wait;
	const struct openmp_place *region; /* or NULL */
	const struct openmp_place *place;  /* the serial code, or the lock's call; or NULL */
	enum openmp_call overhead;	   /* as in struct openmp_position */
};

struct stack_entry {
	const struct symbol *symbol;
	uint64_t address;
};

struct timed_stack {
	double time, until;	    /* a blocked thread keeps its stack until it is next sampled */
	struct stack_entry *frames; /* from the innermost */
	size_t depth;
	bool complete;
	size_t booked_at; /* among the sampled stacks; NOT_BOOKED for that of a blocked thread */
	struct openmp_position position;

	struct doing doing;
	double borrowers;   /* the samples that are taken to have had this stack */
	bool is_doubtful;   /* its innermost function also ran elsewhere */
	bool amid_work;	    /* other threads of its team were working */
	bool opener_waited; /* a worker's: its master was waiting */
	bool has_callers;   /* a worker's: they have been sought */
};

struct timed_sample {
	double time, seconds;
	unsigned count;
	uint64_t address;
	const struct symbol *leaf;
	bool spinning;

	const struct timed_stack *stack; /* that it is taken to have had; or NULL */
	struct doing doing;
};

typedef ARRAY(struct timed_stack) timed_stacks;

struct member {
	struct thread_note note;
	pid_t pid, parent; /* the thread that created it, or 0 */
	pid_t master;	   /* whose region it was last found in, or 0 */
	bool is_worker, is_master;
	bool is_outer; /* a worker that has been seen in an outermost region */
	ARRAY(struct timed_sample) samples;
	timed_stacks running, blocked;

	struct doing last;    /* at its latest sample of earlier intervals */
	double serial_so_far; /* a master's, since its last region */
};

/* Zeroed is empty. */
struct history {
	struct map members; /* by tid */
	size_t sample_count;
	unsigned thinnings; /* how often the samples have been halved, in a very long interval */
};

void history_deinit(struct history *history);
struct member *history_member(struct history *history, pid_t pid, pid_t tid);
struct member *history_find(const struct history *history, pid_t tid);
void history_add_sample(struct history *history, const struct record *record, const struct symbol *leaf, bool spinning);
/* What it returns lasts until the thread's next. */
struct timed_stack *history_add_stack(struct history *history, const struct record *record,
				      const struct unwound *unwound, size_t booked_at);
void timed_stack_unpack(const struct timed_stack *stack, struct unwound *unwound); /* only its frames */
/* Before the interval is read. */
void history_sort(struct member *member);
void history_end_interval(struct history *history, const struct tasks *tasks);

/* The index of the first item at or after the time, in an array of structs that begin with theirs. */
size_t first_from_time(const void *items, size_t count, size_t size, double time);
size_t nearest_to_time(const void *items, size_t count, size_t size, double time); /* of at least one */
int compare_times(const void *first, const void *second);
#define FIRST_FROM(array, time) first_from_time((array).items, (array).count, sizeof(*(array).items), time)
#define NEAREST(array, time)                                                                                           \
	((array).count ? &(array).items[nearest_to_time((array).items, (array).count, sizeof(*(array).items), time)]   \
		       : NULL)
#define SORT_BY_TIME(array)                                                                                            \
	((array).count ? qsort((array).items, (array).count, sizeof(*(array).items), compare_times) : (void)0)
