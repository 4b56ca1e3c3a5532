/* The latest stretches, each split by function, and the time that was sampled in each function. Its size is bounded. */
#pragma once

#include "collectors/replay/estimate/observation.h"

#include <float.h>
#include <math.h>

#define KEPT_STRETCHES 1024
/* Relative: what no correction removes from a figure that a clock gave. */
#define LEAST_ERROR 0.04
/* Code is not so many times slower than its models. */
#define MOST_SLOWNESS 30
/* Of evidence that is there for want of better: untimed, aimed, another thread's or an earlier epoch's. */
#define WEIGHT_OF_A_STOPGAP 0.25
/* A thread's speed can change from one second to the next. */
#define FADING_SECONDS 1.5

/* When samples last met a function, counted in lists of aims. Zeroed is never. */
struct last_met {
	struct aim aim;
	uint64_t list;
	uint64_t gap, long_gap; /* since the sighting before; and the latest that was more than 1 */
};

struct sample_fit {
	double samples, excess; /* the logarithm of its samples for each that the stretches account for */
	double left_out;	/* relative: how much more of a stretch it would get with all its samples */
	/* Sums over its parts, by their time: of the others' share and mean_square_weight(), and of all excesses. */
	double company, company_unevenness, common_excess;
};

struct stall_sums {
	double instructions, branches, misses; /* in all its stretches; the last two in cycles */
	double timed_misses, refuted_misses;   /* for each instruction of a timed stretch */
};

struct known_function {
	const struct symbol *symbol;
	unsigned part_count;
	/* Seconds, and those of busy waits; how many were tried, and how many gave no speed. All fade with each epoch.
	 */
	double sampled, spinning, aims, failed_aims;
	/* Since the last report: seconds, as far as aims have seen them, and timed stretches that are mostly in it. */
	double unreported, new_speeds;
	double reducible_error; /* set by probe_need() */
	struct last_met last_met;

	/* The rest is set by evidence_share_out_time(). */
	struct kept_part *parts; /* a list */
	double slowness;	 /* its real cycles for each that the models give it */
	double slowness_error;	 /* a standard error of its logarithm, where it shares a stretch with other functions */
	unsigned tries;		 /* stretches that began at a random moment and are mostly in it */
	unsigned own_speeds;	 /* of those, the ones that got a time */
	bool is_timed, moves_counters;
	bool is_in_paced_code; /* where more traces may time it */
	bool is_undersampled;  /* stretches have met far too little of it to account for its samples */
	double timed_count;    /* how many timed stretches of equal weight would say as much as its own */
	double timing_error;   /* what its guessed speeds inherit from those */
	double misfit;	       /* how much the logarithm of its slowness differs among those */
	/* Sums over stretches, for the fit. The logarithms are of slowness. */
	double given, given_squares, errors, logarithms, logarithm_squares;
	double paced_traces, paced_instructions; /* of the stretches that are mostly in it, and read counters */
	struct stall_sums stalls;
	struct sample_fit fit;
};

struct kept_part {
	struct known_function *function;
	float measures[MEASURE_COUNT];

	/* Set by evidence_share_out_time(). */
	const struct kept_stretch *stretch;
	struct kept_part *next; /* of the same function */
	float modelled_cycles;
	float share;			  /* of the stretch's time */
	float real_misses, real_branches; /* the shares of their worst cases that they really cost */
};

struct kept_stretch {
	struct stretch stretch;
	struct kept_part *parts;
	size_t part_count;
	double instructions;
	double fading; /* 1 in its own epoch, and then less with each, as for the samples */
	struct known_function *main_function;

	/* Set by evidence_share_out_time(). */
	struct kept_part whole;
	double modelled_cycles;
	double real_progress, traced_progress; /* of its counters, in one unit: a second, and a modelled cycle */
	double progress_weight;
	bool is_timed;
	double scatter; /* relative: chance in its time that the time of its like does not show */
	double seconds; /* that it would have taken undisturbed; for a trace, a guess */
	double error;	/* if it is timed, a bound on how far that is off, relative to it */
};

/* Zeroed is empty. */
struct evidence {
	struct kept_stretch stretches[KEPT_STRETCHES]; /* a ring */
	size_t first, count, part_count;
	struct map functions;		 /* struct known_function, by symbol */
	struct known_function whole;	 /* its parts are whole stretches */
	size_t paced_count;		 /* of stretches in which counters moved; set by evidence_share_out_time() */
	size_t new_stretches, new_parts; /* in this epoch */
	double least_on_first_screen;	 /* seconds; set by probe_need() */
	uint64_t lists;			 /* of aims, so far */
};

void evidence_deinit(struct evidence *evidence);
void evidence_add(struct evidence *evidence, const struct stretch *stretch, const struct part *parts, size_t count);
void evidence_add_samples(struct evidence *evidence, const struct sampled *samples, size_t count);
/* Whether half of its room has been filled in this epoch. */
bool evidence_is_half_new(const struct evidence *evidence);
void evidence_end_epoch(struct evidence *evidence, double sample_period);
struct known_function *evidence_obtain(struct evidence *evidence, const struct symbol *symbol);
/* NULL for one that has been neither met nor sampled lately. */
struct known_function *evidence_function(const struct evidence *evidence, const struct symbol *symbol);
/* NULL also for one that no stretch can stand for. */
const struct known_function *evidence_usable(const struct evidence *evidence, const struct symbol *symbol);
/* A stretch has only one time, or none, so the samples must help to divide it. Call after the two that add. */
void evidence_share_out_time(struct evidence *evidence, double sample_period);

static inline bool is_a_wait(const struct known_function *function)
{
	return function->spinning > function->sampled / 2;
}

/* An aimed trace adds nothing there. Elsewhere, a counter may be only that of some wait beside the function. */
static inline bool evidence_is_left_to_pacing(const struct evidence *evidence, const struct known_function *function)
{
	return function->is_in_paced_code && !is_a_wait(function) && 3 * evidence->paced_count > evidence->count;
}

static inline double seconds_so_far(const struct known_function *function)
{
	return function->sampled + function->unreported;
}

/* From 1, if all of its time is in one stretch, to 1/n if it is spread evenly over n. */
static inline double mean_square_weight(const struct known_function *function)
{
	return function->given > 0 ? function->given_squares / (function->given * function->given) : 1;
}

/* With the stalls as they really were. */
static inline double part_measure(const struct kept_part *part, enum measure m)
{
	return part->measures[m] * (m == M_BRANCH_STALL ? part->real_branches
				    : m >= M_L1I_STALL	? part->real_misses
							: 1);
}

/* From the oldest. */
static inline struct kept_stretch *evidence_stretch(struct evidence *evidence, size_t number)
{
	return &evidence->stretches[(evidence->first + number) % KEPT_STRETCHES];
}

/* Old evidence is better than none. */
static inline double faded(double age)
{
	return fmax(exp(-fmax(0, age) / FADING_SECONDS), FLT_EPSILON);
}
