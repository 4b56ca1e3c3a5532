#include "collectors/replay/helper/gathering.h"

#include "base/clock.h"

#include <math.h>

/* Another thread on the core can halve its speed. */
#define SLOWEST_BESIDE_MODELS 2.5

void gathering_begin_stop(struct gathering *gathering, const struct probe *probe)
{
	struct page_copies *copies = &gathering->worker->copies;

	gathering->state = &probe->state;
	gathering->pages = page_copies_looking_ahead(copies);
	gathering->place = code_places_obtain(&gathering->thread->places, probe->state.rip);
	gathering->stopped_at = gathering->stretch.time = probe->hold.stopped_at;
	page_copies_begin_stop(copies, probe->state.gpr[GPR_RSP], hold_deadline(&probe->hold));
}

void gathering_interpret(struct gathering *gathering, struct window window, struct window_result *result)
{
	/* Skipping would spoil the data that was copied so as to be right. */
	window.may_skip = !(gathering->keeps_used_pages && window.end);
	window.translating = &gathering->translating;
	window.context = gathering;
	gathering->worker->architecture->run(gathering->program->interpreter, &window, result);
}

void gathering_begin_work(struct gathering *gathering)
{
	gathering->cpu_time_then = clock_seconds(CLOCK_THREAD_CPUTIME_ID);
	gathering->work_began = clock_now();
	gathering->translating = 0;
}

/* Only the second clock takes a system call. */
bool gathering_has_worked(const struct gathering *gathering, double seconds)
{
	/* New code takes far longer to translate than to run. After the longest pause, its data has moved on. */
	seconds += fmin(gathering->translating, LONG_PAUSE);
	return clock_now() > gathering->work_began + seconds &&
	       clock_seconds(CLOCK_THREAD_CPUTIME_ID) > gathering->cpu_time_then + seconds;
}

double gathering_most_instructions(const struct gathering *gathering, double seconds)
{
	return seconds * gathering->stretch.clock_hz * MOST_INSTRUCTIONS_PER_CYCLE;
}

void gathering_describe(struct gathering *gathering, const struct window_result *result)
{
	struct worker *worker = gathering->worker;

	report_describe(&worker->report, result, gathering->thread->memory, worker->architecture, &worker->machine,
			recent_mean(&worker->calibration.crowding));
}

/* As soon as the first accesses are in, since the trace may outlast the pause. */
void gathering_watch_written_lines(struct gathering *gathering)
{
	size_t count;
	const struct memory_access *accesses = memory_model_accesses(gathering->thread->memory, &count);

	if (gathering->has_watched || !count)
		return;
	gathering->has_watched = true;
	gathering->watched =
		sharing_watch(gathering->thread->id.tid, accesses, count, gathering->worker->copies.pause_ends);
}

/* The models know nothing of lines that other cores take away. */
static bool fits(const struct gathering *gathering, double seconds, double in_misses)
{
	const double *totals = gathering->worker->report.totals;
	double worst = totals[M_BUSY_CYCLES] + totals[M_BRANCH_STALL] + in_misses;

	return sharing_was_seen(&gathering->watched) ||
	       seconds * gathering->stretch.clock_hz <= SLOWEST_BESIDE_MODELS * worst;
}

bool gathering_fits_the_models(const struct gathering *gathering, double seconds)
{
	const double *totals = gathering->worker->report.totals;

	return fits(gathering, seconds, totals[M_L1D_STALL] + totals[M_L1I_STALL]);
}

bool gathering_fits_without_misses(const struct gathering *gathering, double seconds)
{
	return fits(gathering, seconds, 0);
}

/* Traces begin half way between two calls, on average, so this asks whether the leg is over half of that distance. */
bool gathering_is_cramped_by_calls(const struct gathering *gathering)
{
	const double *totals = gathering->worker->report.totals;
	double cycles = gathering->worker->back.ages[0].seconds * gathering->stretch.clock_hz;

	return !gathering->worker->back.is_to_a_stop &&
	       cycles * totals[M_INSTRUCTIONS] * gathering->place->system_calls >
		       gathering->place->traced *
			       (totals[M_BUSY_CYCLES] + totals[M_LIKELY_STALL] + totals[M_BRANCH_STALL]);
}

void gathering_set_time(struct gathering *gathering, enum stretch_kind kind, double instructions,
			struct duration duration)
{
	gathering->place->rate = instructions / duration.seconds;
	gathering->place->rate_is_sure = kind == STRETCH_WINDOW || all_samples_agree(&gathering->speed);
	gathering->place->needs_kept_pages = gathering->keeps_used_pages;
	gathering->stretch.kind = kind;
	gathering->stretch.seconds = duration.seconds;
	/* The cost of stops at both ends varies widely with the host's load, and copying pages cools the caches. */
	gathering->stretch.seconds_error = gathering->worker->has_perf_events && !gathering->keeps_used_pages
						   ? duration.error
						   : hypot(duration.error, WIDEST_ERROR * duration.seconds);
	gathering->outcome = ATTEMPT_VERIFIED;
}
