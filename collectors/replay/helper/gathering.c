#include "collectors/replay/helper/gathering.h"

#include "base/clock.h"

#include <math.h>

void gathering_interpret(struct gathering *gathering, struct window window, struct window_result *result)
{
	window.may_skip = true;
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

void gathering_describe(struct gathering *gathering, const struct window_result *result)
{
	struct worker *worker = gathering->worker;

	report_describe(&worker->report, result, gathering->thread->memory, worker->architecture, &worker->machine,
			recent_mean(&worker->calibration.crowding));
}

void gathering_set_time(struct gathering *gathering, enum stretch_kind kind, double instructions,
			struct duration duration)
{
	gathering->place->rate = instructions / duration.seconds;
	gathering->stretch.kind = kind;
	gathering->stretch.seconds = duration.seconds;
	/* A leg lies between two stops, whose cost varies widely with the load of a virtual machine's host. */
	gathering->stretch.seconds_error = gathering->worker->has_perf_events
						   ? duration.error
						   : hypot(duration.error, WIDEST_ERROR * duration.seconds);
	gathering->outcome = ATTEMPT_VERIFIED;
}
