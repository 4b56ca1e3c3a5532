/* The samples that came just before a stop, and the speed that a trace's induction variables make of them. */
#pragma once

#include "collectors/replay/capture/page_copies.h"
#include "collectors/replay/helper/calibration.h"
#include "collectors/replay/helper/induction.h"

#define NARROW_DISTANCE 0.08

/* The nearest first. */
struct look_back {
	unsigned count;
	struct stack_copy stacks[EARLY_SAMPLES];
	uint64_t flags[EARLY_SAMPLES];
	struct waypoint points[EARLY_SAMPLES];
	struct checkpoint checkpoints[EARLY_SAMPLES];
	struct duration ages[EARLY_SAMPLES]; /* in the thread's own user time */
	double times[EARLY_SAMPLES];	     /* by clock_now(); not of a stop */
	struct induction inductions[EARLY_SAMPLES];

	bool is_to_a_stop; /* which is then the only sample */
	struct machine_state stop;
	unsigned char kept_stack[RED_ZONE + SAMPLED_STACK_BYTES];
};

/* What the samples say together. */
struct speed {
	double instructions, error; /* back to the furthest of those that agree; relative */
	struct duration duration;
	unsigned agreeing; /* a bit for each */
	bool is_explained;
	bool is_contradicted; /* by one that shows no cause to differ: the loop may restart with no visible sign */
};

static inline bool all_samples_agree(const struct speed *speed)
{
	return __builtin_popcount(speed->agreeing) == EARLY_SAMPLES;
}

/* Takes those that are well timed. They last until the next stop. */
void look_back_to_samples(struct look_back *back, const struct stop_samples *samples,
			  const struct architecture *architecture, const struct calibration *calibration);
/* Where they are a breakpoint's, at a function's entry, and the stop is at its return. Only the nearest is taken. */
void look_back_to_entry(struct look_back *back, const struct stop_samples *samples,
			const struct architecture *architecture, const struct calibration *calibration);
/* In one stop, and then in the next, whose timer began as the thread resumed. */
void look_back_keep_stop(struct look_back *back, const struct machine_state *state, const struct page_copies *copies);
void look_back_to_stop(struct look_back *back, const struct stop_samples *samples,
		       const struct calibration *calibration);
/* No timer sample holds the vector registers, so it gets those of the stop: right at least for a loop's constants. */
struct machine_state look_back_state(const struct look_back *back, unsigned sample, const struct machine_state *stop);

/* From a trace that has got so far. */
struct speed look_back_speed(const struct look_back *back, double traced, double clock_hz);
/* Whether a trace has seen all that differs in some sample move, so that a longer one may tell how fast. */
bool look_back_is_promising(const struct look_back *back);
/* From the distances of samples of these ages. */
struct speed speed_from_distances(const struct distance *distances, const struct duration *ages, unsigned count);
/* Whether chance is unlikely to have made it. In some code, earlier probes have shown restarts to leave no sign. */
bool speed_is_credible(const struct speed *speed, bool restarts_may_be_hidden);
/* All samples must agree. The relative error of the furthest, if its leg's speed differs from that of the others
 * because iterations change steadily. */
double look_back_trend(const struct look_back *back, double traced, double clock_hz);
/* In instructions, by induction variables; 0 if they do not tell. */
double look_back_distance(const struct look_back *back, unsigned sample, double traced, double clock_hz);
/* The instructions from the first two samples to the stop show what an interrupt costs. */
void look_back_calibrate(const struct look_back *back, double near, double far, struct calibration *calibration);
