/* From the speed that induction variables gave to the time of a trace, with what else is known of its code. */
#include "collectors/replay/helper/gathering.h"

#include <math.h>

/* A loop that has started again unseen seems slow. Samples may miss that, or agree by chance. */
static bool is_slower_than_credible(const struct gathering *gathering, double seconds)
{
	bool may_have_restarted = !all_samples_agree(&gathering->speed) || !gathering->speed.is_explained ||
				  tries_mostly_fail(&gathering->place->consistency);
	bool had_samples_outside =
		__builtin_popcount(gathering->speed.agreeing) == 1 && gathering->worker->back.count > 1;

	/* Then it is brief, and several passes look like one that waits for memory. */
	if (had_samples_outside || (gathering->place->repeats && may_have_restarted))
		return !gathering_fits_without_misses(gathering, seconds);
	return may_have_restarted && !gathering_fits_the_models(gathering, seconds);
}

/* The thread's clock counts system calls too. A rare one would be long, and would have made the legs disagree. */
static double share_in_kernel(const struct gathering *gathering)
{
	const struct code_place *place = gathering->place;
	double calls = gathering->speed.instructions * place->system_calls / place->traced;

	return gathering->thread->kernel_share * fmin(1, calls * calls);
}

/* Where iterations grow or shrink, as in a triangular loop, far samples lean the same way in probe after probe. */
static void learn_from_legs(struct gathering *gathering)
{
	struct worker *worker = gathering->worker;
	struct code_place *place = gathering->place;
	double traced = gathering->speed_at, clock_hz = gathering->stretch.clock_hz;

	if (!all_samples_agree(&gathering->speed))
		return;
	double trend = look_back_trend(&worker->back, traced, clock_hz);

	code_place_note_trend(place, trend);
	if (gathering->speed.error < NARROW_DISTANCE / 2 && fabs(trend) + fabs(place->trend) < 2 * NARROW_DISTANCE)
		look_back_calibrate(&worker->back, look_back_distance(&worker->back, 0, traced, clock_hz),
				    look_back_distance(&worker->back, 1, traced, clock_hz), &worker->calibration);
}

void trace_time_by_induction(struct gathering *gathering)
{
	const struct speed *speed = &gathering->speed;
	double traced = gathering->trace.total.instructions, in_kernel = share_in_kernel(gathering);
	double seconds = speed->duration.seconds * traced / speed->instructions;

	if (is_slower_than_credible(gathering, seconds * (1 - in_kernel)) ||
	    (!all_samples_agree(speed) && gathering_is_cramped_by_calls(gathering))) {
		gathering->speed = (struct speed){0};
		return;
	}
	learn_from_legs(gathering);
	double error =
		hypot(hypot(speed->duration.error / speed->duration.seconds, in_kernel / 2), gathering->place->trend);

	gathering_set_time(gathering, STRETCH_INDUCED, traced,
			   (struct duration){seconds * (1 - in_kernel), seconds * error});
}
