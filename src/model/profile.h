/*
 * Everything that is known about a stretch of a run, as plain data. One interval, a whole run, a loaded snapshot and
 * a merge of several are all this type. Its strings are its own, and have been through text_clean().
 */
#pragma once

#include "base/map.h"
#include "base/memory.h"
#include "model/build_flags.h"
#include "model/mode.h"
#include "model/roofline.h"
#include "model/stack_times.h"
#include "model/tally.h"

#include <sys/types.h>

/* Rows for the CPU time that no sample covered. Their module is "". */
#define FUNCTION_KERNEL "[kernel]"
#define FUNCTION_UNSAMPLED "[unsampled]"
#define FUNCTION_PFTOP "[pftop]" /* its own code in the target */

struct thread_id {
	pid_t pid, tid;
	uint32_t generation; /* tells apart threads that had the same tid */
};

/* For sorting: negative if `a` began first. */
int thread_id_compare_ages(struct thread_id a, struct thread_id b);

/* The row for threads that came and went between two readings, or were folded away after they ended. */
#define OTHER_THREADS_ID ((struct thread_id){0})
#define OTHER_THREADS_NAME "[ended threads]"

struct rank_id {
	int universe, number;
};

/* One process of an MPI job. */
struct rank {
	struct rank_id id;
	int world_size; /* 0 if unknown */
	char *host;	/* NULL if unknown */
	struct tally tally;
};

struct thread {
	struct thread_id id;
	char *name;
	int last_cpu; /* -1 if unknown */
	bool ended;
	struct tally tally;
	struct rank *rank;	 /* NULL outside MPI */
	struct map cells;	 /* struct cell */
	struct map region_cells; /* likewise */
	struct map python_cells; /* likewise: Python functions with all that they call, in user mode */
};

/* A region has this type too. Its module is "", it has no sites, and it includes what it calls. */
struct function {
	char *name, *module;
	struct tally tally;
	struct map sites;	    /* struct site */
	char *hot_line;		    /* as "flux.c:88"; NULL unless it was looked up, for advice */
	struct python_code *python; /* NULL unless it is a Python function or line */
	struct build_flags flags;   /* looked up with its hottest line */
};

/* One function or region in one thread. */
struct cell {
	struct function *function;
	struct tally tally;
};

struct module {
	char *path, *build_id; /* hexadecimal, or "" */
};

/* The samples at one instruction. */
struct site {
	const struct module *module;
	uint64_t offset; /* in the module's file; the address itself for code with no file */
	double samples, seconds;
	double miss_seconds; /* the part of `seconds` that was lost to data-cache misses */
};

/* A sentence for the user about where figures come from, or what limits them. */
struct note {
	char *topic; /* a later note on a topic replaces the earlier one */
	char *text;
	bool warning; /* something is withheld, and the text says how to get it; belongs on the first screen */
};

enum ending { ENDING_RUNNING, ENDING_DETACHED, ENDING_EXITED, ENDING_SIGNALED, ENDING_GONE, ENDING_COUNT };

struct run {
	char *command, *host, *cpu_model, *kernel; /* each NULL if unknown */
	char *counts_from;			   /* for the header, as "replay (no PMU)"; NULL if nothing counts */
	char *samples_from;		 /* "timer", "stops" or both; NULL for perf events, or if there are none */
	char *events[EXTRA_EVENT_LIMIT]; /* the name of each Q_EXTRA_EVENT + i, or NULL */
	pid_t pid;
	bool launched;
	enum mode mode;		     /* at the end */
	int mean_of;		     /* how many runs this is the mean of; 0 for a single run */
	enum ending ending;	     /* ENDING_GONE: it ended, and only its parent knows how */
	int ending_code;	     /* the exit status or the signal */
	double start_time, end_time; /* since the epoch; 0 if unknown */
	int vector_bits;	     /* the widest vectors that the CPU has; 0 if unknown */
	double frequency;	     /* of timer samples */
	double quota_cpus;	     /* the tightest cgroup quota; 0 if there is none */
};

#define REPEAT_LIMIT 1000

/* How one of the total's metrics varied among repeated runs. */
struct spread {
	int metric; /* an enum metric_id */
	int runs;   /* that had a value */
	double mean, deviation, minimum, maximum;
	enum source source;
};

/* The totals of consecutive stretches. Neighbours are joined as the run grows, so that few remain. */
#define TIMELINE_LIMIT 240

struct profile {
	struct run run;
	struct tally total;
	struct map threads;	    /* struct thread */
	struct map functions;	    /* struct function */
	struct map regions;	    /* struct function */
	struct map loops;	    /* struct loop */
	struct map parallel_rows;   /* struct parallel_row */
	struct map ranks;	    /* struct rank */
	struct map modules;	    /* struct module */
	struct map notes;	    /* struct note */
	char *gaps[QUANTITY_COUNT]; /* why a quantity is missing, where a collector knows */
	struct stacks stacks;
	struct stack_times waits, kernel,
		queued; /* what has been placed of the blocked, the system and the wait time */
	ARRAY(struct tally) timeline;
	ARRAY(struct spread) spreads;
	struct roofline roofline;
	struct profile *revision; /* of an interval: corrections to its run so far, or NULL */
};

struct profile *profile_create(void) __attribute__((returns_nonnull));
void profile_destroy(struct profile *profile); /* accepts NULL */

/* Each of these finds its row or adds an empty one. Rows never move. */
struct thread *profile_thread(struct profile *profile, struct thread_id id);
struct function *profile_function(struct profile *profile, const char *name, const char *module);
struct cell *thread_cell(struct thread *thread, struct function *function);
struct cell *thread_python_cell(struct thread *thread, struct function *function);
struct function *profile_region(struct profile *profile, const char *name);
struct cell *thread_region_cell(struct thread *thread, struct function *region);
struct rank *profile_rank(struct profile *profile, struct rank_id id);
const struct module *profile_module(struct profile *profile, const char *path, const char *build_id);
struct site *function_site(struct function *function, const struct module *module, uint64_t offset);

const struct thread *profile_find_thread(const struct profile *profile, struct thread_id id);
const struct function *profile_find_function(const struct profile *profile, const char *name, const char *module);
const struct rank *profile_find_rank(const struct profile *profile, struct rank_id id);
const struct note *profile_find_note(const struct profile *profile, const char *topic);
void profile_remove_thread(struct profile *profile, struct thread *thread);
void profile_remove_function(struct profile *profile, struct function *function); /* that no cell or stack refers to */

/*
 * The total, the threads, the functions and the cells each have a tally of their own, because the kernel knows a
 * thread better than the sum of its samples does. These two add to a row and to the one that sums it.
 */
void profile_add_to_thread(struct profile *profile, struct thread *thread, enum quantity quantity,
			   struct amount amount);
void cell_add(struct cell *cell, enum quantity quantity, struct amount amount);

void site_add(struct site *into, const struct site *from);

void profile_visit_tallies(struct profile *profile, void (*visit)(struct tally *tally, const void *context),
			   const void *context);
/* Takes quantities out of every row, with their gaps, for a better source to give. */
void profile_remove(struct profile *profile, quantity_set quantities);

void profile_note(struct profile *profile, const char *topic, bool warning, const char *text);
void profile_gap(struct profile *profile, enum quantity quantity, const char *reason);

/* A quantity with the parts of its error apart, since some of them cancel in a ratio. */
struct quantity_reading {
	struct value value;
	double deviation;     /* standard, from chance */
	double bias_bound;    /* systematic */
	double extrapolation; /* from scaling it up to the row's whole user time */
	double unmet;	      /* what code with no counts may add to this quantity alone */
	bool from_speed;      /* estimated from a speed, which the row's other such counts share */
	bool untimed;	      /* that speed is only nominal, so the count is of use only beside those others */
};

struct quantity_reading profile_reading(const struct profile *profile, const struct tally *row, enum quantity quantity);
struct value reading_alone(struct quantity_reading reading);

/* A quantity of one of this profile's rows, scaled to the row's whole user time, or the reason why it has none. */
struct value profile_value(const struct profile *profile, const struct tally *row, enum quantity quantity);
